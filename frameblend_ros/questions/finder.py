"""Whether and when a thing was seen. Questions and `find` both rest on this."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.found import Found, Run, View, chance
from frameblend_ros.questions.looking import FIRST_LOOKS, REJECTED, Look, Looking
from frameblend_ros.questions.naming import Thing
from frameblend_ros.questions.phrasing import the
from frameblend_ros.questions.proposals import SAME_OBJECT, area, overlap, region_logits
from frameblend_ros.questions.things import CATEGORIES
from frameblend_ros.questions.vocabulary import Vocabulary
from frameblend_ros.questions.words import COLOURS
from frameblend_ros.records import Verdict

MAX_LOOKS = 7  # of crops, so that finding takes less time than a frame
OCCLUSION_SECONDS = 1.5  # between the first and last frame of a sighting that lack the thing
MAX_STEP_SECONDS = 4.5  # between two frames that have it
# By how much the scene index must prefer an event's phrase to its bare subject, in logits.
EVENT_MARGIN = 1.5
EVENT_MATCH = -5.0  # and the least logit for that phrase
STANDING_BY = "standing"  # what a subject that does nothing looks like
MAX_CATCH_UP = 256  # keyframes that one search indexes, of those stored with no regions
CLOSEST = 3  # matches that are kept when none is good enough
PEER_MARGIN = 1.0  # the detector's logits by which a second object may trail the best


class Finder:
    def __init__(self, mission: Mission, vocabulary: Vocabulary) -> None:
        self.mission = mission
        self.vocabulary = vocabulary
        self.calibration = mission.backbone.preset.calibration

    def find(self, thing: Thing, span: range, among: np.ndarray | None = None) -> Found:
        """`among` narrows the search to some of the span's keyframes."""
        keyframes = self.mission.searchable(self.mission.timeline.keyframes_in(span))
        keyframes = keyframes if among is None else np.intersect1d(keyframes, among)
        if thing.subject and len(keyframes):
            return self._find_event(thing, span, keyframes)
        return self._find(thing.name, thing.language, span, keyframes)

    def _find_event(self, thing: Thing, span: range, keyframes: np.ndarray) -> Found:
        """Either part of "a man with a ladder" is a fair match for the whole, so each is sought.

        That is done in the frames that fit the phrase better than they fit its subject at rest.
        """
        scenes = self.mission.indexes.scenes.get(keyframes)
        event, bare, idle = (
            self.vocabulary.scenes.match(scenes @ self.vocabulary.scene_vector(text))
            for text in (thing.name, thing.subject, f"{thing.subject} {STANDING_BY}")
        )
        margins = torch.minimum(event - bare - EVENT_MARGIN, event - idle + EVENT_MARGIN / 2)
        margins = margins.minimum(event - max(EVENT_MATCH, float(event.max()) - 2 * EVENT_MARGIN))
        fits = bool(margins.max() >= 0)
        likely = keyframes[(margins >= (0 if fits else -EVENT_MARGIN)).numpy()]
        if not len(likely):
            return Found(thing.name, Verdict.NOT_SEEN, chance(float(margins.max())), keyframes)
        found = self._find(thing.subject, thing.language, span, likely)
        if found.verdict is Verdict.SEEN and thing.companion:
            shown = np.unique([view.entry.keyframe for view in found.views])
            other = self._find(thing.companion, thing.language, span, shown)
            found = replace(other, confidence=min(found.confidence, other.confidence))
        if found.verdict is Verdict.SEEN and not fits:
            reason = f"I saw {the(thing.subject)}, but cannot tell the rest"
            found = replace(found, confidence=0.5).doubted(reason)
        unsearched = np.setdiff1d(likely, found.searched) if not thing.companion else likely[:0]
        return replace(found, name=thing.name, searched=np.setdiff1d(keyframes, unsearched))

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

    def look(self, name: str, keyframes: np.ndarray, looks: int = FIRST_LOOKS) -> Looking | None:
        """Take the first looks, unless there is nothing to look at."""
        keyframes = self._indexed(name, keyframes)
        if not len(keyframes):
            return None
        target = self.vocabulary.target(self._likeliest_member(name, keyframes))
        return Looking(self.mission, self.vocabulary, target, keyframes, self._poll, looks)

    def _find(self, typed: str, language: str, span: range, keyframes: np.ndarray) -> Found:
        english = self.vocabulary.spelt(typed) if language == "en" else self._translated(typed)
        name = english or typed
        if not (looking := self.look(name, keyframes)):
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

    def _indexed(self, name: str, keyframes: np.ndarray) -> np.ndarray:
        mission = self.mission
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
        names = torch.stack([self.vocabulary.region_vector(member) for member in members], 1)
        scanned = self.mission.indexes.scan(keyframes.tolist())
        best = np.max([region_logits(records, names).max((0, 1)) for records in scanned], 0)
        return members[best.argmax()]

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
