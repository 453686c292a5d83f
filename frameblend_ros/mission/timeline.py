"""When and where each frame was seen."""

import math
from array import array
from bisect import bisect_left, bisect_right

import numpy as np

from frameblend_ros.records import Coverage, Span
from frameblend_ros.store.journal import Entry

ENTRY_BYTES = 800  # of Python objects, with a pose
PAUSE_PERIODS = 2.5  # without a frame, that count as a gap
MAX_GAPS = 64  # the longest are reported
NO_BLOCK = -1


class Timeline:
    """Ids, keyframes and blocks all rise with time, and any of them may have holes.

    A `range` here is of places in `entries`, which mean nothing beyond one question.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self.entries: list[Entry] = []
        self.times = array("d")  # by entry
        self.shown = array("q")  # likewise: the keyframe
        self.keyframes = array("q")  # each once
        self.blocks = array("q")  # of those
        self.sampled = 0  # frames that are not glances
        self.still = 0
        for entry in entries:
            self.add(entry)

    @property
    def now(self) -> float:
        return self.times[-1] if self.times else 0.0

    @property
    def nbytes(self) -> int:
        return len(self.entries) * ENTRY_BYTES

    def add(self, entry: Entry) -> None:
        if self.shown and self.shown[-1] == entry.keyframe:
            self.still += 1
        else:
            self.keyframes.append(entry.keyframe)
            self.blocks.append(NO_BLOCK if entry.block is None else entry.block)
        self.sampled += entry.block is not None
        self.entries.append(entry)
        self.times.append(entry.t)
        self.shown.append(entry.keyframe)

    def entry(self, frame_id: int) -> Entry | None:
        place = bisect_left(self.entries, frame_id, key=lambda entry: entry.id)
        return next((e for e in self.entries[place : place + 1] if e.id == frame_id), None)

    def bounds(self, since: float, until: float) -> Span:
        """A question's since and until, as mission times. With no `until` there is no end."""
        start = self.now + since if since < 0 else since
        return start, self.now + until if until < 0 else until or math.inf

    def at_wall_time(self, wall_ns: int) -> float:
        """The mission time of a time of day, which the newest frame must have."""
        place = bisect_left(self.entries, wall_ns, key=lambda entry: entry.wall_ns)
        near = self.entries[min(place, len(self.entries) - 1)]
        return near.t + (wall_ns - near.wall_ns) / 1e9

    def between(self, start: float, end: float) -> range:
        slack = 1e-6  # times come from differences of large floats
        return range(bisect_left(self.times, start - slack), bisect_right(self.times, end + slack))

    def keyframes_in(self, span: range) -> np.ndarray:
        return np.unique(np.array(self.shown[span.start : span.stop], np.int64))

    def blocks_of(self, keyframes: np.ndarray) -> np.ndarray:
        return np.array(self.blocks, np.int64)[np.searchsorted(self.keyframes, keyframes)]

    def keyframes_with(self, block: int) -> list[int]:
        """A block's keyframes, and the glances that came before the next block."""
        latest = np.maximum.accumulate(self.blocks)
        return np.array(self.keyframes)[latest == block].tolist()

    def showing(self, keyframe: int, span: range) -> range:
        """The frames of a span that have this keyframe."""
        bounds = (self.shown, keyframe, span.start, span.stop)
        return range(bisect_left(*bounds), bisect_right(*bounds))

    def coverage(self, span: range, searched: np.ndarray, period: float) -> Coverage:
        """A gap is a long pause between frames, or a sampled frame that was not `searched`."""
        part = slice(span.start, span.stop)
        shown = np.array(self.shown[part])
        is_searched = np.isin(shown, searched)
        counts = is_searched | (self.blocks_of(shown) != NO_BLOCK)
        kept = np.flatnonzero(is_searched[counts])
        times = np.array(self.times[part])[is_searched]
        pauses = np.diff(times)
        # A steady slow pace, from a slow camera or another fps, is no gap.
        beside = np.fmin(np.append(np.nan, pauses)[:-1], np.append(pauses, np.nan)[1:])
        long = pauses > PAUSE_PERIODS * np.fmax(period, beside)
        breaks = np.flatnonzero((np.diff(kept) > 1) | long)
        longest = np.sort(breaks[np.argsort(times[breaks] - times[breaks + 1])[:MAX_GAPS]])
        gaps: list[Span] = [(float(times[i]), float(times[i + 1])) for i in longest]
        return Coverage(float(times[0]), float(times[-1]), tuple(gaps))
