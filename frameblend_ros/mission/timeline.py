"""When and where each frame was seen."""

import math
from collections.abc import Callable

import numpy as np

from frameblend_ros.records import Browse, Coverage, Span
from frameblend_ros.store.columns import Columns, among
from frameblend_ros.store.entries import (
    NO_BLOCK,
    NO_KEYFRAME,
    Entry,
    Source,
    read_rows,
    read_sources,
)
from frameblend_ros.store.journal import Journal

PAUSE_PERIODS = 2.5  # without a frame, that count as a gap
MAX_GAPS = 64  # the longest are reported
_KEYFRAME = np.dtype([("id", "i8"), ("block", "i8")])


class Timeline:
    """Ids, keyframes and blocks all rise with time, and any of them may have holes.

    A frame's place is its index here, which means nothing beyond one question. `frames` are
    sorted places.
    """

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.columns = Columns(read_rows(journal.copies("frames")))
        known = read_sources(journal.copies("sources"))
        count = 1 + max([-1, *known, int(self.columns["source"].max(initial=-1))])
        self.sources = [known.get(number, Source()) for number in range(count)]
        self._numbers = {source: number for number, source in known.items()}
        self._tally()

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, place: int) -> Entry:
        row = self.columns.row(place)
        return Entry.from_row(row, self.sources[self.columns["source"][place]])

    @property
    def times(self) -> np.ndarray:
        return self.columns["t"]

    @property
    def shown(self) -> np.ndarray:
        """Each frame's keyframe."""
        return self.columns["keyframe"]

    @property
    def keyframes(self) -> np.ndarray:
        return self._keyframes["id"]

    @property
    def now(self) -> float:
        return float(self.times[-1]) if len(self) else 0.0

    @property
    def nbytes(self) -> int:
        return self.columns.nbytes + self._keyframes.nbytes

    @property
    def cameras(self) -> list[str]:
        return sorted({source.camera for source in self.sources})

    def runs(self, frames: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.where(frames, lambda source: source.run)

    def of_camera(self, camera: str, frames: np.ndarray) -> np.ndarray:
        return frames[self.where(frames, lambda source: source.camera == camera)]

    def where(self, frames: np.ndarray | slice, trait: Callable[[Source], int]) -> np.ndarray:
        """Each frame's trait, which is worked out once for each source."""
        traits = np.array([trait(source) for source in self.sources or [Source()]])
        return traits[self.columns["source"][frames]]

    def newest_times(self) -> dict[str, float]:
        """Of each camera that has a frame."""
        frames = np.arange(len(self))
        times = ((name, self.times[self.of_camera(name, frames)]) for name in self.cameras)
        return {name: float(own[-1]) for name, own in times if len(own)}

    def add(self, entry: Entry) -> None:
        number = self._numbers.setdefault(entry.source, len(self.sources))
        if number == len(self.sources):
            self.sources.append(entry.source)
        if not all(number in shelf for shelf in self.journal.copies("sources")):
            self.journal.put("sources", number, entry.source.to_bytes())
        self.columns.insert(len(self), entry.to_row(number))
        self.save(np.array([len(self) - 1]))
        if len(self.keyframes) and entry.keyframe <= self.keyframes[-1]:
            self.still += 1
        else:
            self._keyframes.insert(len(self._keyframes), (entry.keyframe, entry.block))
        self.sampled += entry.block != NO_BLOCK

    def save(self, frames: np.ndarray) -> None:
        """Journal these frames as the columns now have them."""
        for row in self.columns.rows(frames) if self.journal.writing else ():
            self.journal.put("frames", int(row["id"]), row.tobytes())

    def erase(self, erased: np.ndarray) -> None:
        """Take a mask. The newest frame leaves its time, so that time and ids never run back."""
        kept = ~erased
        if len(self) and erased[-1]:
            kept[-1] = True
            blank = {"keyframe": NO_KEYFRAME, "block": NO_BLOCK, "pose": np.nan, "eye": np.nan}
            for name, value in blank.items():
                self.columns[name][-1] = value
            self.save(np.array([len(self) - 1]))
        self.columns.keep(kept)
        self._tally()

    def entry(self, frame_id: int) -> Entry | None:
        ids = self.columns["id"]
        if not (len(ids) and 0 <= frame_id <= int(ids[-1])):
            return None
        entry = self[int(np.searchsorted(ids, frame_id))]
        return entry if entry.id == frame_id else None

    def browse(self, request: Browse) -> Entry | None:
        frames = np.flatnonzero(self.shown >= 0)
        if not request.step:
            apart = np.abs(self.times[frames] - request.t)
            return self[frames[apart.argmin()]] if len(frames) else None
        if (start := self.entry(request.id)) is None:
            return None
        frames = self.of_camera(start.camera, frames)
        beyond = frames[(self.shown[frames] - start.keyframe) * np.sign(request.step) > 0]
        return self[beyond[0 if request.step > 0 else -1]] if len(beyond) else None

    def bounds(self, since: float, until: float) -> Span:
        """A question's since and until, as mission times. With no `until` there is no end."""
        start = self.now + since if since < 0 else since
        return start, self.now + until if until < 0 else until or math.inf

    def at_wall_time(self, wall_ns: int) -> float:
        """The mission time of a time of day, which the newest frame must have."""
        walls = self.columns["wall_ns"]
        near = min(int(np.searchsorted(np.maximum.accumulate(walls), wall_ns)), len(self) - 1)
        t = float(self.times[near]) + (wall_ns - int(walls[near])) / 1e9
        # A gap whose length was not known is shorter here than it was.
        return max(t, float(self.times[near - 1]) + 1e-3) if near and walls[near - 1] else t

    def between(self, start: float, end: float) -> np.ndarray:
        slack = 1e-6  # times come from differences of large floats
        return np.arange(*np.searchsorted(self.times, [start - slack, end + slack]))

    def keyframes_in(self, frames: np.ndarray) -> np.ndarray:
        shown = np.sort(self.shown[frames], kind="stable")  # nearly in order already
        return shown[np.diff(shown, prepend=NO_KEYFRAME) > 0]

    def blocks_of(self, keyframes: np.ndarray) -> np.ndarray:
        return self._keyframes["block"][np.searchsorted(self.keyframes, keyframes)]

    def keyframes_with(self, block: int) -> np.ndarray:
        return self.keyframes[self._keyframes["block"] == block]

    def showing(self, keyframes: np.ndarray | list[int], frames: np.ndarray) -> np.ndarray:
        """Those of the frames that have one of these sorted keyframes."""
        return frames[among(self.shown[frames], np.asarray(keyframes))]

    def coverage(self, frames: np.ndarray, searched: np.ndarray, period: float) -> Coverage:
        """A gap is a long pause, a restart, or a sampled frame that is gone or not `searched`."""
        times, breaks = self._breaks(frames, searched, period)
        longest = np.sort(breaks[np.argsort(times[breaks] - times[breaks + 1])[:MAX_GAPS]])
        gaps = tuple((float(times[i]), float(times[i + 1])) for i in longest)
        return Coverage(float(times[0]), float(times[-1]), gaps)

    def watched(self, frames: np.ndarray, searched: np.ndarray, period: float) -> float:
        """The seconds that `coverage` covers, less every gap, however many there are."""
        times, breaks = self._breaks(frames, searched, period)
        return float(times[-1] - times[0] - (times[breaks + 1] - times[breaks]).sum())

    def _breaks(
        self, frames: np.ndarray, searched: np.ndarray, period: float
    ) -> tuple[np.ndarray, np.ndarray]:
        is_searched = among(self.shown[frames], searched)
        missed = ~is_searched & (self.columns["block"][frames] != NO_BLOCK)
        kept = frames[is_searched]
        times = self.times[kept]
        pauses = np.diff(times)
        # A steady slow pace, from a slow camera or another fps, is no gap.
        beside = np.fmin(np.append(np.nan, pauses)[:-1], np.append(pauses, np.nan)[1:])
        broken = pauses > PAUSE_PERIODS * np.fmax(period, beside)
        holes = self.columns["id"][kept] - kept  # ids that are gone, before each frame
        for marks in (missed.cumsum()[is_searched], holes, self.runs(kept)):
            broken |= np.diff(marks) != 0
        return times, np.flatnonzero(broken & (pauses > 0))

    def _tally(self) -> None:
        keyframes, firsts = np.unique(self.shown, return_index=True)
        rows = np.empty(len(keyframes), _KEYFRAME)
        rows["id"], rows["block"] = keyframes, self.columns["block"][firsts]
        self._keyframes = Columns(rows[keyframes != NO_KEYFRAME])
        self.sampled = int((self.columns["block"] != NO_BLOCK).sum())  # frames that are no glances
        self.still = self.sampled - int((self._keyframes["block"] != NO_BLOCK).sum())
