"""Whether and when a thing was seen. Questions and `find` both rest on this."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.found import Found, Run, View, chance
from frameblend_ros.questions.locating import Locating
from frameblend_ros.questions.looking import FIRST_LOOKS, Look, Looking
from frameblend_ros.questions.naming import Thing
from frameblend_ros.questions.phrasing import the
from frameblend_ros.questions.proposals import SAME_OBJECT, SHORTLIST, area, overlap
from frameblend_ros.questions.stretches import Stretches
from frameblend_ros.questions.things import CATEGORIES
from frameblend_ros.questions.vocabulary import Vocabulary
from frameblend_ros.questions.words import COLOURS
from frameblend_ros.records import MAX_SIGHTINGS, Verdict

MAX_LOOKS = 7  # of crops, so that finding takes less time than a frame
# By how much the scene index must prefer an event's phrase to its bare subject, in logits.
EVENT_MARGIN = 1.5
EVENT_MATCH = -5.0  # and the least logit for that phrase
STANDING_BY = "standing"  # what a subject that does nothing looks like
FAINT = -3.0  # the log odds above which a frame may help to place a thing
FAINT_VIEWS = 160
CLOSEST = 3  # matches that are kept when none is good enough
PEER_MARGIN = 1.0  # the detector's logits by which a second object may trail the best


class Finder:
    def __init__(self, mission: Mission, vocabulary: Vocabulary, on_watch: bool = False) -> None:
        """One `on_watch` is asked about every new frame, so it takes one look at the most."""
        self.on_watch = on_watch
        self.mission = mission
        self.vocabulary = vocabulary
        self.calibration = mission.backbone.preset.calibration

    def find(self, thing: Thing, span: np.ndarray, among: np.ndarray | None = None) -> Found:
        """`among` narrows the search to some of the span's keyframes."""
        mission = self.mission
        keyframes = mission.timeline.keyframes_in(span)
        keyframes = keyframes if among is None else np.intersect1d(keyframes, among)
        mission.index(keyframes[~mission.indexes.has_scene(keyframes)][::-1], self._poll)
        keyframes = mission.searchable(keyframes)
        if thing.subject and len(keyframes):
            return self._find_event(thing, span, keyframes)
        return self._find(thing.name, thing.language, span, keyframes)

    def _find_event(self, thing: Thing, span: np.ndarray, keyframes: np.ndarray) -> Found:
        """Either part of "a man with a ladder" is a fair match for the whole, so each is sought.

        That is done in the frames that fit the phrase better than they fit its subject at rest.
        """
        texts = (thing.name, thing.subject, f"{thing.subject} {STANDING_BY}")
        event, bare, idle = self._matches(keyframes, texts).T
        margins = torch.minimum(event - bare - EVENT_MARGIN, event - idle + EVENT_MARGIN / 2)
        margins = margins.minimum(event - max(EVENT_MATCH, float(event.max()) - 2 * EVENT_MARGIN))
        fits = bool(margins.max() >= 0)
        likely = keyframes[(margins >= (0 if fits else -EVENT_MARGIN)).numpy()]
        if not len(likely):
            return Found(thing.name, Verdict.NOT_SEEN, chance(float(margins.max())), keyframes)
        found = self._find(thing.subject, thing.language, span, likely)
        unsearched = np.setdiff1d(likely, found.searched)
        if found.verdict is Verdict.SEEN and thing.companion:
            shown = np.unique([view.entry.keyframe for view in found.views])
            other = self._find(thing.companion, thing.language, span, shown)
            found = replace(other, confidence=min(found.confidence, other.confidence))
        if found.verdict is Verdict.SEEN and not fits:
            reason = f"I saw {the(thing.subject)}, but cannot tell the rest"
            found = replace(found, confidence=0.5).doubted(reason)
        return replace(found, name=thing.name, searched=np.setdiff1d(keyframes, unsearched))

    def count(self, name: str, view: View) -> int:
        """How many of a thing are in a frame that shows at least one."""
        [[records]] = self.mission.indexes.scan(np.array([view.entry.keyframe]))
        logits = self.vocabulary.query(name).logits(records)
        order = np.argsort(-logits)
        ranked = records["box"][order[logits[order] >= logits.max() - PEER_MARGIN]]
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
        return Looking(
            self.mission,
            self.vocabulary,
            target,
            keyframes,
            1 if self.on_watch else looks,
            self.on_watch,
        )

    def _find(self, typed: str, language: str, span: np.ndarray, keyframes: np.ndarray) -> Found:
        english = self.vocabulary.spelt(typed) if language == "en" else self._translated(typed)
        name = english or typed
        if not (looking := self.look(name, keyframes)):
            return Found(name, Verdict.UNSURE, 0.5, np.empty(0, np.int64))
        if not self.on_watch:
            looking.settle()
        confidence = chance(looking.best.log_odds)
        found = Found(name, Verdict.SEEN, confidence, looking.searched)
        if confidence >= self.calibration.seen and self.on_watch:
            return replace(found, runs=self._closest(looking, span))
        if confidence >= self.calibration.seen:
            while (
                partial := looking.shortlist.may_lack(looking.presence() >= 0)
            ) and looking.widen():
                self._poll()
            runs = self._sightings(looking, span)
            if any(source.lens for source in self.mission.timeline.sources):
                runs = Locating(self.mission, name, self._faint(looking, span)).located(runs)
            return replace(found, runs=runs, partial=partial or len(runs) > MAX_SIGHTINGS)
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

    def _matches(self, keyframes: np.ndarray, texts: Sequence[str]) -> Tensor:
        """The scene index's logits [keyframes, texts]."""
        vectors = torch.stack([self.vocabulary.scene_vector(text) for text in texts], 1)
        return self.vocabulary.scenes.match(self.mission.indexes.cosines(keyframes, vectors))

    def _indexed(self, name: str, keyframes: np.ndarray) -> np.ndarray:
        has_regions = self.mission.indexes.has_regions
        if not len(missing := keyframes[~has_regions(keyframes)]):
            return keyframes
        likeliest = np.argsort(-self._matches(missing, [name])[:, 0].numpy())
        self.mission.index(missing[likeliest], self._poll)
        return keyframes[has_regions(keyframes)]

    def _likeliest_member(self, name: str, keyframes: np.ndarray) -> str:
        """Both indexes are poor at words such as "animal", and good at "dog"."""
        if not (members := CATEGORIES.get(name.removesuffix("s"))):
            return name
        if len(keyframes) > (most := SHORTLIST // 4):
            best = self._matches(keyframes, members).amax(1).topk(most).indices
            keyframes = np.sort(keyframes[best.numpy()])
        queries = [self.vocabulary.query(member) for member in members]
        scanned = self.mission.indexes.scan(keyframes)
        logits = [[query.logits(records).max() for query in queries] for records in scanned]
        return members[np.max(logits, 0).argmax()]

    def _sightings(self, looking: Looking, span: np.ndarray) -> tuple[Run, ...]:
        """Spend the looks that are left on what could change the answer."""
        calibration = self.calibration
        # Only a second look tells colours apart.
        evident = math.inf if looking.target.colours else calibration.unchecked
        frames = self.mission.timeline.showing(looking.keyframes, span)
        while True:
            stretches = Stretches(looking, frames, span)
            best = stretches.best_rows
            tried = [look.row for look in looking.looks if look.box]
            open_ = (stretches.presence[best] < evident) & ~stretches.checked[best]
            open_ &= ~np.isin(best, tried) & (looking.best.box is not None)
            row = looking.unexplained(stretches.presence)
            if open_.any():  # the last and the first, then the strongest
                urgency = stretches.presence[best].astype(float)
                urgency[[0, -1]] += 1e3, 2e3
                row = int(best[open_][urgency[open_].argmax()])
            if row is None or len(looking.looks) > MAX_LOOKS:
                break
            looking.look_at(row)
        least = np.where(stretches.checked[best], calibration.checked, calibration.unchecked)
        return stretches.runs((stretches.presence[best] >= least) | (best == looking.best.row))

    def _faint(self, looking: Looking, span: np.ndarray) -> list[View]:
        presence = looking.presence()
        rows = np.argsort(-presence)[:FAINT_VIEWS]
        rows = np.sort(rows[presence[rows] > FAINT])
        timeline = self.mission.timeline
        frames = timeline.showing(looking.keyframes[rows], span)
        firsts = frames[np.unique(timeline.shown[frames], return_index=True)[1]]
        return [
            View(timeline[frame], looking.box_in(row), float(presence[row]), False)
            for row, frame in zip(rows.tolist(), firsts, strict=True)
        ]

    def _closest(self, looking: Looking, span: np.ndarray) -> tuple[Run, ...]:
        timeline = self.mission.timeline
        best: dict[int, Look] = {}
        for look in sorted(looking.looks, key=lambda look: -look.log_odds):
            best.setdefault(look.row, look)
        runs = []
        for row, look in sorted(list(best.items())[:CLOSEST]):
            entry = timeline[timeline.showing(looking.keyframes[[row]], span)[0]]
            runs.append(Run([View(entry, look.box, look.log_odds, True)]))
        return tuple(runs)
