"""Chooses frames at a fixed rate, from their stamps and receive times alone."""

import math
import struct
from typing import Any, NamedTuple

SECOND = 10**9
SMALL_STEP_NS = 2 * SECOND  # a stamp up to this far back is a late frame, not a new clock
CLOCK_JUMP_NS = 300 * SECOND  # stamps that gain this much on receive time are on another clock
WRONG_UNIT = 500  # stamps this many times slower than receive time count something else
_ODD_STEPS = 2  # that a paused bag can explain
_ROUNDING_NS = 1000  # stamps made from floats fall just short of a period's start


class Moment(NamedTuple):
    """When a frame was seen."""

    t: float  # seconds on the sampler's clock, which starts at 0 and never steps back
    stamp_ns: int  # the header's stamp if it tells the time; 0 if it is zero or stuck
    received_ns: int


def cdr_stamp_ns(cdr: bytes) -> int:
    """Read the header stamp of a serialised message. One too short to hold a stamp gives 0."""
    if len(cdr) < 12:
        return 0
    seconds, nanoseconds = struct.unpack_from("<iI" if cdr[1] & 1 else ">iI", cdr, 4)
    return seconds * SECOND + nanoseconds


def header_stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


class Sampler:
    """Takes the first frame, then the first at or after the start of each period.

    `offer` every frame. If it is due, decode it, and `take` it only if that worked: a broken
    frame then leaves its period to the next one.
    """

    def __init__(self, fps: float) -> None:
        self.dropped_stamps = 0  # frames whose stamp stepped back a little
        self.segments = 1  # runs of stamps on one clock
        self._fps = fps
        self._now = 0  # this and the other times are in nanoseconds
        self._received: int | None = None
        self._stamp = self._stamp_seen_at = 0  # the newest stamp, and `_now` when it came
        self._late_since: int | None = None
        self._odd_steps = _ODD_STEPS  # in a row; a stream that is odd from its start needs no more
        self._origin = 0  # periods count from here, so they do not drift
        self._taken: int | None = None
        self.clock_step_ns = 0  # by which this computer's clock has just been set

    @property
    def fps(self) -> float:
        return self._fps

    @fps.setter
    def fps(self, fps: float) -> None:
        if fps != self._fps:
            self._fps = fps
            self._origin = self._taken or 0

    def offer(self, stamp_ns: int, received_ns: int) -> Moment | None:
        """Return the frame's moment if it is due. Any one clock may give `received_ns`."""
        if self._is_late(stamp_ns, received_ns):
            self.dropped_stamps += 1
            return None
        fresh_stamp = 0 if stamp_ns == self._stamp else stamp_ns
        self._advance(fresh_stamp, received_ns)
        if self._taken is not None and self._period(self._now) <= self._period(self._taken):
            return None
        return Moment(
            self._now / SECOND, fresh_stamp * (self._odd_steps <= _ODD_STEPS), received_ns
        )

    def take(self, moment: Moment) -> None:
        """Use up the period of a frame that was due."""
        taken = round(moment.t * SECOND)
        if self._taken is None:
            self._origin = taken
        self._taken = taken

    def _period(self, now: int) -> int:
        return math.floor((now - self._origin + _ROUNDING_NS) * self._fps / SECOND)

    def _is_late(self, stamp: int, received: int) -> bool:
        if not (stamp and 0 < self._stamp - stamp <= SMALL_STEP_NS):
            self._late_since = None
            return False
        if self._late_since is None:
            self._late_since = received
        # Stamps that never catch up, as from a very short loop, start a segment after all.
        return received - self._late_since <= SMALL_STEP_NS

    def _advance(self, stamp: int, received: int) -> None:
        """Follow the stamps while they run on, and receive time wherever they do not."""
        if self._received is None:
            self._received = received
            self._stamp = stamp
            return
        waited = max(0, received - self._received)
        self._received = received
        if not stamp:
            self._now += waited
            return
        step = stamp - self._stamp
        # A first stamp of zero is either unset or the start of a simulation.
        runs_on = 0 < step <= waited + (CLOCK_JUMP_NS if self._stamp else SMALL_STEP_NS)
        if self.clock_step_ns and abs(step - waited - self.clock_step_ns) < SECOND // 2:
            runs_on = False
            self.clock_step_ns = 0
        self._stamp = stamp
        self._late_since = None
        slow = step * WRONG_UNIT < waited
        fast = step > 10 * SECOND and 900 * waited < step < 1100 * waited  # milliseconds as seconds
        self._odd_steps = self._odd_steps + 1 if slow or fast else 0
        if not runs_on:
            self._now += waited
            self.segments += 1
            self._stamp_seen_at = self._now
        elif self._odd_steps > _ODD_STEPS:
            self._now += waited
            self._stamp_seen_at += min(step, waited)
        else:
            self._now = self._stamp_seen_at = max(self._now, self._stamp_seen_at + step)
