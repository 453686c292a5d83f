"""Chooses the oldest frames to delete, for `keep_days` and `disk_budget_gib`."""

import logging
import math
import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.mission.erasing import erase
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.store.folders import earlier_missions
from frameblend_ros.store.journal import Journal

log = logging.getLogger(__name__)

# Deleting rewrites the oldest logs, so it waits for this much to gather.
LATENESS = 0.01  # of keep_days
HEADROOM = 0.1  # of the disk budget


def ages(timeline: Timeline) -> np.ndarray:
    """In seconds of running: time switched off rests on a clock that may be wrong."""
    running = np.diff(timeline.times) * (np.diff(timeline.runs()) == 0)
    return np.append(running[::-1].cumsum()[::-1], 0)[: len(timeline)]


class _Earlier(NamedTuple):
    folder: Path
    seconds: float
    disk_bytes: int


class Retention:
    def __init__(self, timeline: Timeline, keep_days: float, disk_budget_gib: float) -> None:
        self._timeline = timeline
        self._keep = keep_days * 86400 or math.inf
        self._budget = disk_budget_gib * 2**30 or math.inf
        folder = timeline.journal.folder
        limited = (keep_days or disk_budget_gib) and timeline.journal.writing
        found = earlier_missions(folder) if folder and limited else []
        self._earlier = list(filter(None, map(_pruned, found)))  # oldest first

    @property
    def over_budget(self) -> bool:
        return self._budget < math.inf and self._disk_bytes > self._budget

    def keep_to_age(self, erase_own: Callable[[np.ndarray], None]) -> None:
        if self._keep == math.inf:
            return
        own = ages(self._timeline)
        newer = float(own.max(initial=0))
        if newer > self._keep * (1 + LATENESS):
            erase_own(own > self._keep)
        kept = []
        for mission in self._earlier[::-1]:
            late = newer + mission.seconds > self._keep * (1 + LATENESS)
            kept.append(_pruned(mission.folder, self._keep - newer) if late else mission)
            newer += mission.seconds
        self._earlier = list(filter(None, kept[::-1]))

    def keep_to_budget(self, erase_own: Callable[[np.ndarray], None]) -> None:
        timeline = self._timeline
        while (excess := self._disk_bytes - self._budget * (1 - HEADROOM)) > 0:
            if self._earlier:
                oldest = self._earlier.pop(0)
                left = _pruned(oldest.folder, share=excess / max(1, oldest.disk_bytes))
                self._earlier[:0] = [left] if left else []
            elif len(timeline) > 1:
                erased = _oldest(timeline, excess / timeline.journal.disk_bytes)
                erased[-1] = False
                erase_own(erased)
            else:
                return

    @property
    def _disk_bytes(self) -> int:
        return self._timeline.journal.disk_bytes + sum(old.disk_bytes for old in self._earlier)


def _oldest(timeline: Timeline, share: float) -> np.ndarray:
    """A mask of the first frames that take about this share of the disk."""
    keyframes = np.zeros(len(timeline))
    keyframes[np.unique(timeline.shown, return_index=True)[1]] = 1
    rows = sum(shelf.disk_bytes for shelf in timeline.journal.all_of("frames"))
    sizes = (
        rows / len(timeline) + keyframes * (timeline.journal.disk_bytes - rows) / keyframes.sum()
    )
    return sizes.cumsum() - sizes < share * sizes.sum()


def _pruned(folder: Path, keep: float = math.inf, share: float = 0) -> _Earlier | None:
    """Keep an earlier mission's last seconds, or delete a share of it. None: it is out of reach."""
    try:
        with closing(Journal(folder)) as journal:
            timeline = Timeline(journal)
            erased = ages(timeline) > keep
            if share and len(timeline):
                erased |= _oldest(timeline, share)
            if erased.all():
                shutil.rmtree(folder)
                journal.writing = False
                return None
            if erased.any():
                erase(timeline, erased, damaged_too=False)
            journal.flush()
            return _Earlier(folder, float(ages(timeline)[0]), journal.disk_bytes)
    except (UserError, OSError) as error:
        log.warning("Leaving %s as it is. %s", folder, error)
        return None
