"""Whether and when a thing was seen. Questions and `find` both rest on this."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.looking import FIRST_LOOKS, REJECTED, Look, Looking
from frameblend_ros.questions.naming import Thing
from frameblend_ros.questions.phrasing import the
from frameblend_ros.questions.proposals import SAME_OBJECT, area, overlap, propose, region_logits
from frameblend_ros.questions.things import CATEGORIES
from frameblend_ros.questions.vocabulary import Vocabulary
from frameblend_ros.questions.words import COLOURS
from frameblend_ros.records import Box, Evidence, Sighting, Verdict
from frameblend_ros.store.journal import Entry

MAX_LOOKS = 7  # of crops, so that finding takes less time than a frame
OCCLUSION_SECONDS = 1.5  # between the first and last frame of a sighting that lack the thing
MAX_STEP_SECONDS = 4.5  # between two frames that have it
# By how much the scene index must prefer an event's phrase to its bare subject, in logits.
EVENT_MARGIN = 1.5
STANDING_BY = "standing"  # what a subject that does nothing looks like
MAX_CATCH_UP = 256  # keyframes that one search indexes, of those stored with no regions
CLOSEST = 3  # matches that are kept when none is good enough
PEER_MARGIN = 1.0  # the detector's logits by which a second object may trail the best
SAMPLED_FOR_CATEGORY = 256


class View(NamedTuple):
    """A frame that shows the thing."""

    entry: Entry
    box: Box | None
    log_odds: float
    checked: bool  # a second look of its own did not rule it out

    def evidence(self, mission: Mission, score: float = 1.0) -> Evidence:
        return mission.evidence(self.entry, score, self.box)


class Run(NamedTuple):
    """The frames of one sighting, in time order."""

    views: list[View]

    @property
    def start(self) -> float:
        return self.views[0].entry.t

    @property
    def end(self) -> float:
        return self.views[-1].entry.t

    @property
    def best(self) -> View:
        return max(self.views, key=lambda view: (view.checked, view.log_odds))

    def sighting(self, mission: Mission) -> Sighting:
        return Sighting(
            self.start, self.end, chance(self.best.log_odds), self.best.evidence(mission)
        )


@dataclass(frozen=True)
class Found:
    name: str  # in English, if it could be translated
    verdict: Verdict
    confidence: float
    searched: np.ndarray  # keyframes
    runs: tuple[Run, ...] = ()  # in time order; unless it was SEEN, the closest matches
    doubt: str = ""  # why it is UNSURE
    worth_describing: bool = False  # though UNSURE
    fitting: View | None = None  # the one that the whole question fits best
    earlier_runs: int = 0  # how many there were, if the one that was asked for never came

    def only(self, ordinal: int) -> "Found":
        """Keep one sighting: 1 is the first, and -1 the last. 0 keeps all."""
        if not ordinal or self.verdict is not Verdict.SEEN:
            return self
        if ordinal > len(self.runs):
            confidence = 1 - self.confidence
            return replace(
                self,
                verdict=Verdict.NOT_SEEN,
                confidence=confidence,
                runs=(),
                earlier_runs=len(self.runs),
            )
        return replace(self, runs=(self.runs[ordinal - (ordinal > 0)],))

    def where(self, holds: Callable[[View], bool]) -> "Found":
        """Keep the views of which something holds. With none left, the thing was not seen."""
        runs = tuple(Run(views) for run in self.runs if (views := list(filter(holds, run.views))))
        if runs or self.verdict is not Verdict.SEEN:
            return replace(self, runs=runs)
        return replace(self, verdict=Verdict.NOT_SEEN, confidence=1 - self.confidence, runs=())

    def with_view(self, view: View) -> "Found":
        """Add a faint view, which the rest of a question fits."""
        if self.verdict is Verdict.SEEN:
            runs = sorted((*self.runs, Run([view])), key=lambda run: run.start)
            return replace(self, runs=tuple(runs), fitting=view)
        found = self.doubted(f"I could not pick out {the(self.name)}, but one view fits")
        return replace(found, runs=(Run([view]),), worth_describing=True)

    def doubted(self, reason: str) -> "Found":
        return replace(self, verdict=Verdict.UNSURE, doubt=reason, worth_describing=False)


def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


class Finder:
    def __init__(self, mission: Mission, vocabulary: Vocabulary) -> None:
        self.mission = mission
        self.vocabulary = vocabulary
        self.calibration = mission.backbone.preset.calibration

    def find(self, thing: Thing, span: range) -> Found:
        """Either part of "a man with a ladder" is a fair match for the whole, so each is sought."""
        found = self._find(thing.subject or thing.name, thing.language, span)
        if not thing.subject:
            return found
        found = replace(found, name=thing.name)
        if found.verdict is Verdict.SEEN and thing.companion:
            other = self._find(thing.companion, thing.language, span)
            times = [(run.start, run.end) for run in other.runs]
            found = replace(
                other,
                name=thing.name,
                confidence=min(found.confidence, other.confidence),
                runs=found.runs,
            )
            found = found.where(lambda view: any(a <= view.entry.t <= b for a, b in times))
        if found.verdict is Verdict.SEEN:
            found = self._doing(thing, found)
        return found

    def _doing(self, thing: Thing, found: Found) -> Found:
        """Keep the frames that fit the event better than they fit its subject doing nothing."""
        keyframes = sorted({view.entry.keyframe for run in found.runs for view in run.views})
        scenes = self.mission.indexes.scenes.get(keyframes)
        event, bare, idle = (
            self.vocabulary.scenes.match(scenes @ self.vocabulary.scene_vector(text))
            for text in (thing.name, thing.subject, f"{thing.subject} {STANDING_BY}")
        )
        margins = torch.minimum(event - bare - EVENT_MARGIN, event - idle + EVENT_MARGIN / 2)
        by_keyframe = dict(zip(keyframes, margins.tolist(), strict=True))
        if -EVENT_MARGIN < margins.max() < 0:
            reason = f"I saw {the(thing.subject)}, but cannot tell the rest"
            return replace(found, confidence=found.confidence / 2).doubted(reason)
        return found.where(lambda view: by_keyframe[view.entry.keyframe] >= 0)

    def count(self, name: str, view: View) -> int:
        """How many of a thing are in a frame that shows at least one."""
        [[records]] = self.mission.indexes.scan([view.entry.keyframe])
        logits = region_logits(records, self.vocabulary.region_vector(name))
        boxes = records["box"][logits >= logits.max() - PEER_MARGIN]
        ranked = boxes[np.argsort(-logits[logits >= logits.max() - PEER_MARGIN])]
        apart: list[np.ndarray] = []
        for box in ranked[area(ranked) > 0]:
            if all(overlap(box, taken) < 2 * SAME_OBJECT for taken in apart):
                apart.append(box)
        return max(1, len(apart))

    def look(self, name: str, span: range, looks: int = FIRST_LOOKS) -> Looking | None:
        """Take the first looks, unless the span has nothing to look at."""
        keyframes = self._indexed(name, span)
        if not len(keyframes):
            return None
        target = self.vocabulary.target(self._likeliest_member(name, keyframes))
        return Looking(self.mission, self.vocabulary, target, keyframes, self._poll, looks)

    def _find(self, typed: str, language: str, span: range) -> Found:
        english = self.vocabulary.spelt(typed) if language == "en" else self._translated(typed)
        name = english or typed
        if not (looking := self.look(name, span)):
            return Found(name, Verdict.UNSURE, 0.5, np.empty(0, np.int64))
        looking.settle()
        confidence = chance(looking.best.log_odds)
        found = Found(name, Verdict.SEEN, confidence, looking.keyframes)
        if confidence >= self.calibration.seen:
            return replace(found, runs=self._sightings(looking, span))
        found = replace(found, verdict=Verdict.NOT_SEEN, runs=self._closest(looking, span))
        if confidence >= self.calibration.unsure:
            return replace(found.doubted("the closest match is weak"), worth_describing=True)
        return found if english else found.doubted("I do not know that thing's English name")

    @property
    def _poll(self) -> Callable[[], None]:
        return self.mission.memory.context.poll

    def _translated(self, name: str) -> str | None:
        """The detector reads only English. Colours are already in it."""
        colours = [word for word in name.split() if word in COLOURS]
        noun = " ".join(word for word in name.split() if word not in COLOURS)
        english = noun if noun in ("", "person") else self.vocabulary.in_english(noun)
        return None if english is None else " ".join([*colours, english]).strip()

    def _indexed(self, name: str, span: range) -> np.ndarray:
        mission = self.mission
        keyframes = mission.searchable(mission.timeline.keyframes_in(span))
        missing = keyframes[~mission.indexes.regions.holds(keyframes)]
        if len(missing):
            matches = mission.indexes.scenes.get(missing) @ self.vocabulary.scene_vector(name)
            for keyframe in missing[matches.argsort(descending=True)[:MAX_CATCH_UP].tolist()]:
                self._poll()
                mission.add_regions(int(keyframe))
        return keyframes[mission.indexes.regions.holds(keyframes)]

    def _likeliest_member(self, name: str, keyframes: np.ndarray) -> str:
        """Both indexes are poor at words such as "animal", and good at "dog"."""
        if not (members := CATEGORIES.get(name.removesuffix("s"))):
            return name
        some = keyframes[:: 1 + len(keyframes) // SAMPLED_FOR_CATEGORY].tolist()

        def fit(member: str) -> float:
            vector = self.vocabulary.region_vector(member)
            return float(propose(self.mission.indexes, some, vector).logits.max())

        return max(members, key=fit)

    def _sightings(self, looking: Looking, span: range) -> tuple[Run, ...]:
        """Spend the looks that are left on what could change the answer."""
        calibration = self.calibration
        # Only a second look tells colours apart.
        evident = math.inf if looking.target.colours else calibration.unchecked
        while True:
            presence = looking.presence()
            runs = self._runs(looking, presence, span)
            tried = {looking.keyframes[look.row] for look in looking.looks if look.box}
            open_ = [
                run.best
                for run in runs
                if run.best.box
                and run.best.log_odds < evident
                and not run.best.checked
                and run.best.entry.keyframe not in tried
            ]
            row = looking.unexplained(presence)
            if open_:  # the last and the first, then the strongest
                view = max(open_, key=lambda v: (v is runs[-1].best, v is runs[0].best, v.log_odds))
                row = int(np.searchsorted(looking.keyframes, view.entry.keyframe))
            if row is None or len(looking.looks) > MAX_LOOKS:
                break
            looking.look_at(row)
        first = looking.keyframes[looking.best.row]
        return tuple(
            run
            for run in runs
            if run.best.log_odds
            >= (calibration.checked if run.best.checked else calibration.unchecked)
            or run.best.entry.keyframe == first
        )

    def _runs(self, looking: Looking, presence: np.ndarray, span: range) -> list[Run]:
        timeline = self.mission.timeline
        times = timeline.times
        step = max(MAX_STEP_SECONDS, 1.5 / self.mission.settings.fps)
        checked = {
            look.row
            for look in looking.looks
            if look is looking.best or (look.box and look.log_odds > REJECTED)
        }
        runs: list[Run] = []
        last = 0
        for row in np.flatnonzero(presence >= 0).tolist():
            box = looking.box_in(row)
            for place in timeline.showing(int(looking.keyframes[row]), span):
                hidden = times[place - 1] - times[last + 1] if runs else math.inf
                if hidden > OCCLUSION_SECONDS or times[place] - times[last] > step:
                    runs.append(Run([]))
                runs[-1].views.append(
                    View(timeline.entries[place], box, float(presence[row]), row in checked)
                )
                last = place
        return runs

    def _closest(self, looking: Looking, span: range) -> tuple[Run, ...]:
        timeline = self.mission.timeline
        best: dict[int, Look] = {}
        for look in sorted(looking.looks, key=lambda look: -look.log_odds):
            best.setdefault(look.row, look)
        runs = []
        for row, look in sorted(list(best.items())[:CLOSEST]):
            entry = timeline.entries[timeline.showing(int(looking.keyframes[row]), span)[0]]
            runs.append(Run([View(entry, look.box, look.log_odds, True)]))
        return tuple(runs)
