"""Remembers where the robot has just been, to say where a frame was seen from."""

import math
from collections import deque
from typing import Any, NamedTuple

from frameblend_ros.camera.sampler import (
    CLOCK_JUMP_NS,
    SECOND,
    SMALL_STEP_NS,
    Moment,
    header_stamp_ns,
)
from frameblend_ros.records import Pose

POSE_TYPES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)


STEADY_NS = SECOND // 5  # a topic that is this quick publishes on a timer, and not on movement


class Fix(NamedTuple):
    stamp_ns: int  # 0 if the stamp is zero or stuck
    received_ns: int
    pose: Pose


class PoseTrack:
    """The newest poses. Receive times must be on the clock that the sampler is given."""

    def __init__(self, capacity: int = 4096) -> None:
        self._fixes: deque[Fix] = deque(maxlen=capacity)
        self._stamp = 0
        self._on_movement = False
        self.subject = ""  # the frame whose pose it is, if the messages say

    def __bool__(self) -> bool:
        return bool(self._fixes)

    def add(self, message: Any, received_ns: int, latched: bool = False) -> None:
        """Add a message of one of POSE_TYPES. One that holds NaN or infinity is left out."""
        pose = getattr(message.pose, "pose", message.pose)
        at = pose.position
        turn = pose.orientation
        x, y, z, qx, qy, qz, qw = numbers = at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
        if not all(map(math.isfinite, numbers)):
            return
        stamp = header_stamp_ns(message)
        if stamp and stamp < self._stamp - SMALL_STEP_NS:
            self._fixes.clear()  # the clock was set back, so the old stamps will come round again
        place = Pose(x, y, z, qx, qy, qz, qw, message.header.frame_id.lstrip("/"))
        self._fixes.append(Fix(0 if stamp == self._stamp else stamp, received_ns, place))
        self._stamp = stamp
        self.subject = getattr(message, "child_frame_id", "").lstrip("/")
        # AMCL's kind of message. Odometry and motion capture do not fall silent when all is well.
        estimate = hasattr(message.pose, "covariance") or latched
        self._on_movement = estimate and not hasattr(message, "twist")

    def nearest(self, moment: Moment, tolerance: float) -> Pose | None:
        """Return the pose nearest in time, if it is within `tolerance` seconds."""
        # The copy is atomic, so another thread may add poses meanwhile.
        fix = min(self._fixes.copy(), key=lambda fix: _apart_ns(fix, moment), default=None)
        return fix.pose if fix and _apart_ns(fix, moment) <= tolerance * SECOND else None

    def standing(self, moment: Moment) -> Fix | None:
        """The last pose before a moment, if silence on this topic may mean a standstill."""
        earlier = [fix for fix in self._fixes.copy() if fix.received_ns <= moment.received_ns][-11:]
        steady = (
            len(earlier) > 10 and earlier[-1].received_ns - earlier[0].received_ns < 10 * STEADY_NS
        )
        return earlier[-1] if earlier and self._on_movement and not steady else None


def _apart_ns(fix: Fix, moment: Moment) -> int:
    """Compare stamps if both are on one clock, and otherwise receive times."""
    by_stamp = fix.stamp_ns - moment.stamp_ns
    by_receipt = fix.received_ns - moment.received_ns
    one_clock = fix.stamp_ns and moment.stamp_ns and abs(by_stamp - by_receipt) < CLOCK_JUMP_NS
    return abs(by_stamp if one_clock else by_receipt)
