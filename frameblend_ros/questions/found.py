"""What a search has found: its verdict, and the frames that show the thing."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from frameblend_ros.mission.ground import Ground
from frameblend_ros.mission.mission import Mission
from frameblend_ros.mission.places import Place
from frameblend_ros.questions.phrasing import area, counted, the
from frameblend_ros.records import Box, Evidence, Position, Sighting, Verdict
from frameblend_ros.store.entries import Entry

TOO_MANY = "it was in view too often to count. Ask about a shorter time"


class View(NamedTuple):
    """A frame that shows the thing."""

    entry: Entry
    box: Box | None
    log_odds: float
    checked: bool  # a second look of its own did not rule it out
    position: Position | None = None

    def evidence(self, mission: Mission, score: float = 1.0) -> Evidence:
        return mission.evidence(self.entry, score, self.box, self.position)


class Run(NamedTuple):
    """The ends and the clearest frames of one sighting, in time order."""

    views: list[View]
    position: Position | None = None
    whole_views: tuple[View, ...] = ()  # those known to show all of the thing at that position

    @property
    def start(self) -> float:
        return self.views[0].entry.t

    @property
    def end(self) -> float:
        return self.views[-1].entry.t

    @property
    def best(self) -> View:
        return max(self.views, key=lambda v: (v.position is not None, v.checked, v.log_odds))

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
    partial: bool = False  # it was in view too often for every sighting to be listed

    @property
    def views(self) -> list[View]:
        return [view for run in self.runs for view in run.views]

    @property
    def objects(self) -> list[Position]:
        return list(dict.fromkeys(run.position for run in self.runs if run.position))

    def only(self, ordinal: int) -> "Found":
        """Keep one sighting: 1 is the first, and -1 the last. 0 keeps all."""
        if not ordinal or self.verdict is not Verdict.SEEN:
            return self
        if ordinal > len(self.runs):  # one may have been missed, or two taken for one
            return self.doubted(f"I can tell apart only {counted(len(self.runs), 'sighting')}")
        if ordinal > 1 and self.partial:
            return self.doubted(TOO_MANY)
        return replace(self, runs=(self.runs[ordinal - (ordinal > 0)],))

    def with_runs(self, faint: tuple[Run, ...]) -> "Found":
        """Add faint views, which the rest of a question fits."""
        if self.verdict is Verdict.SEEN:
            runs = sorted((*self.runs, *faint), key=lambda run: run.start)
            best = max((run.best for run in faint), key=lambda view: view.log_odds)
            return replace(self, runs=tuple(runs), fitting=best)
        found = self.doubted(f"I could not pick out {the(self.name)}, but one view fits")
        return replace(found, runs=faint, worth_describing=True)

    def inside(self, place: Place, ground: Ground) -> "Found":
        """Keep the sightings in a place. With no position, a thing is where the robot was."""
        if self.verdict is not Verdict.SEEN:
            return self
        runs = tuple(r for r in self.runs if ground.is_in(place, r.position or r.best.entry.pose))
        if runs:
            return replace(self, runs=runs)
        if unplaced := tuple(run for run in self.runs if not run.position):
            reason = f"I cannot tell whether {the(self.name)} was in {area(place.name)}"
            return replace(self, runs=unplaced, confidence=0.5).doubted(reason)
        return replace(self, verdict=Verdict.NOT_SEEN, confidence=1 - self.confidence, runs=())

    def doubted(self, reason: str) -> "Found":
        return replace(self, verdict=Verdict.UNSURE, doubt=reason, worth_describing=False)


def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
