"""When and where each picture was seen, and what it looked like."""

from array import array
from bisect import bisect_left, bisect_right

import numpy as np

from frameblend_ros.records import Coverage, Span
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Sighting

SIGHTING_BYTES = 700  # of Python objects, with a pose
PAUSE_PERIODS = 2.5  # without a frame, that count as a gap
MAX_GAPS = 64  # the longest are reported


class Timeline:
    def __init__(self, archive: Archive, sightings: list[Sighting]) -> None:
        self.archive, self.sightings = archive, sightings
        self.times = array("d", (sighting.t for sighting in sightings))
        self.shown = array("q", (sighting.picture for sighting in sightings))
        self.thumbnails: dict[int, bytes] = {}  # those not yet left to the archive
        self.thumbnail_bytes = 0

    @property
    def pictures(self) -> int:
        return self.shown[-1] + 1 if self.shown else 0

    @property
    def now(self) -> float:
        return self.times[-1] if self.times else 0.0

    @property
    def nbytes(self) -> int:
        return len(self.sightings) * SIGHTING_BYTES + self.thumbnail_bytes

    def add(self, sighting: Sighting, thumbnail: bytes | None = None) -> None:
        self.sightings.append(sighting)
        self.times.append(sighting.t)
        self.shown.append(sighting.picture)
        if thumbnail:
            self.thumbnails[sighting.picture] = thumbnail
            self.thumbnail_bytes += len(thumbnail)

    def thumbnail(self, picture: int) -> bytes:
        return self.thumbnails.get(picture) or self.archive.read("thumbnail", picture)

    def shrink(self) -> bool:
        oldest = next(iter(self.thumbnails), None)
        if oldest is None or not self.archive.keep("thumbnail", oldest, self.thumbnails[oldest]):
            return False
        self.drop_thumbnail(oldest)
        return True

    def drop_thumbnail(self, picture: int) -> None:
        self.thumbnail_bytes -= len(self.thumbnails.pop(picture, b""))

    def within(self, since: float, until: float) -> range:
        """The sightings inside a question's bounds."""
        start = self.now + since if since < 0 else since
        end = self.now + until if until <= 0 else until
        slack = 1e-6  # times come from differences of large floats
        return range(bisect_left(self.times, start - slack), bisect_right(self.times, end + slack))

    def sighting_of(self, picture: int, span: range, last: bool) -> Sighting:
        """The first or last time that a picture was in view, within the span."""
        if last:
            return self.sightings[bisect_right(self.shown, picture, span.start, span.stop) - 1]
        return self.sightings[bisect_left(self.shown, picture, span.start, span.stop)]

    def coverage(self, span: range, remembered: np.ndarray, period: float) -> Coverage:
        """A gap is a long pause between frames, or a run of pictures not `remembered`."""
        part = slice(span.start, span.stop)
        kept = np.flatnonzero(np.isin(np.array(self.shown[part]), remembered))
        times = np.array(self.times[part])[kept]
        pauses = np.diff(times)
        # A steady slow pace, from a slow camera or another fps, is no gap.
        beside = np.fmin(np.append(np.nan, pauses)[:-1], np.append(pauses, np.nan)[1:])
        long = pauses > PAUSE_PERIODS * np.fmax(period, beside)
        breaks = np.flatnonzero((np.diff(kept) > 1) | long)
        longest = np.sort(breaks[np.argsort(times[breaks] - times[breaks + 1])[:MAX_GAPS]])
        gaps: list[Span] = [(float(times[i]), float(times[i + 1])) for i in longest]
        return Coverage(float(times[0]), float(times[-1]), tuple(gaps))
