"""Joins the frames that show a thing into sightings."""

from typing import Any

import numpy as np

from frameblend_ros.questions.found import Run, View
from frameblend_ros.questions.looking import REJECTED, Looking
from frameblend_ros.records import MAX_SIGHTINGS
from frameblend_ros.store.columns import among

OCCLUSION_SECONDS = 1.5  # between the first and last frame of a sighting that lack the thing
MAX_STEP_SECONDS = 4.5  # between two frames that have it
MAX_VIEWS = 64  # that are kept of one sighting: its clearest, and its two ends
RICH_RUNS = 100  # the newest sightings; older ones keep only their clearest view
FIRST_RUNS = 16


def are_apart(hidden: Any, step: Any, fps: float) -> Any:
    """Whether two frames that show a thing belong to two sightings. It takes arrays too."""
    return (hidden > OCCLUSION_SECONDS) | (step > max(MAX_STEP_SECONDS, 1.5 / fps))


class Stretches:
    """A week may hold very many frames, so records are made only of those that are kept."""

    def __init__(self, looking: Looking, frames: np.ndarray, span: np.ndarray) -> None:
        """`frames` are those of the `span` whose keyframes are in the shortlist."""
        self._looking = looking
        self._timeline = timeline = looking.mission.timeline
        self.presence = looking.presence()  # this and `checked` are by row of the shortlist
        self.checked = np.zeros(len(self.presence), bool)
        passed = (look for look in looking.looks if look.box and look.log_odds > REJECTED)
        self.checked[[look.row for look in (looking.best, *passed)]] = True
        rows = np.searchsorted(looking.keyframes, timeline.shown[frames])
        shows = self.presence[rows] >= 0
        self._frames = frames = frames[shows]
        self._rows = rows = rows[shows]

        times = timeline.times
        hidden = np.zeros(len(frames) - 1)
        for camera in timeline.cameras:  # another camera's frames do not hide the thing
            own = timeline.of_camera(camera, span)
            pairs = np.flatnonzero(among(frames[:-1], own))
            first = np.searchsorted(own, frames[pairs], "right").clip(max=len(own) - 1)
            last = np.searchsorted(own, frames[pairs + 1]) - 1
            hidden[pairs] = times[own[last]] - times[own[first]]
        apart = are_apart(hidden, np.diff(times[frames]), looking.mission.settings.fps)
        apart |= np.diff(timeline.runs(frames)) != 0
        self._starts = np.flatnonzero(np.append(True, apart))
        self._merit = self.presence[rows] + 1e3 * self.checked[rows]
        stretch = np.append(0, apart.cumsum())
        self.best_rows = rows[np.lexsort((-self._merit, stretch))[self._starts]]

    def runs(self, chosen: np.ndarray) -> tuple[Run, ...]:
        """Of very many, the first few and the newest."""
        starts, ends = self._starts[chosen], np.append(self._starts[1:], len(self._frames))[chosen]
        kept = [i for i in range(len(starts)) if i < FIRST_RUNS or i >= len(starts) - MAX_SIGHTINGS]
        return tuple(
            self._run(starts[i], ends[i], MAX_VIEWS if i >= len(starts) - RICH_RUNS else 1)
            for i in kept
        )

    def _run(self, start: int, end: int, most: int) -> Run:
        firsts = start + np.unique(self._rows[start:end], return_index=True)[1]
        clearest = firsts[np.argsort(-self._merit[firsts], kind="stable")[:most]]
        return Run([self._view(i) for i in sorted({start, *clearest.tolist(), end - 1})])

    def _view(self, index: int) -> View:
        row = int(self._rows[index])
        entry = self._timeline[self._frames[index]]
        box = self._looking.box_in(row)
        return View(entry, box, float(self.presence[row]), bool(self.checked[row]))
