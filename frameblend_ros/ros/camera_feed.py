"""Follows the camera and pose topics, and says how they are doing."""

import math
from collections.abc import Callable
from functools import partial
from time import CLOCK_BOOTTIME, clock_gettime_ns, monotonic, time_ns
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from frameblend_ros.camera.feed import Feed, Shot
from frameblend_ros.camera.images import IMAGE_TYPES, BadImage, decode_image, unless_depth
from frameblend_ros.camera.poses import POSE_TYPES
from frameblend_ros.camera.sampler import SECOND, cdr_stamp_ns
from frameblend_ros.records import EARLIEST_WALL_NS, Frame
from frameblend_ros.ros.follower import Follower
from frameblend_ros.ros.parameters import Parameters
from frameblend_ros.service.health import ERROR, OK, WARN, Health, Level

_POSE_WAIT_NS = SECOND // 10  # a frame's nearest pose may come just after it


def _steady_ns() -> int:
    return clock_gettime_ns(CLOCK_BOOTTIME)  # it runs on through a suspend


class CameraFeed:
    """Receive times are on the steady clock, which a paused simulation cannot stop."""

    def __init__(self, node: Node, parameters: Parameters, sink: Callable[[Frame], None]) -> None:
        settings = parameters.settings
        self._parameters = parameters
        self._sink = sink
        self._clock = node.get_clock()
        self._usable_at = -math.inf
        self._pose_missed = False
        self._boot_ns = time_ns() - _steady_ns()  # moves when the clock is set
        # Raw, since deserialising a frame that is not sampled would cost more than all else.
        self._camera = Follower(
            node,
            settings.image_topic or "image",
            IMAGE_TYPES,
            self._on_image,
            reliability=settings.image_reliability,
            raw=True,
        )
        self._feed = Feed(settings, self._camera.name)
        self._poses = None
        if settings.pose_topic not in ("", "none"):
            self._poses = Follower(node, settings.pose_topic, POSE_TYPES, self._on_pose)

    @property
    def stale(self) -> bool:
        return monotonic() - self._usable_at > self._parameters.settings.stale_after

    def record(self) -> None:
        """Call this often while recording."""
        for follower in filter(None, (self._poses, self._camera)):
            follower.follow()
        self.release(_POSE_WAIT_NS)

    def pause(self) -> None:
        for follower in filter(None, (self._poses, self._camera)):
            follower.stop()
        self._usable_at = -math.inf
        self.release()

    def restart(self) -> None:
        """Sample the next frame at once, as the first of a new mission."""
        self._feed.restart()

    def release(self, age_ns: int = 0) -> None:
        """Pass on the frames that have waited this long for their poses."""
        self._feed.settings = self._parameters.settings
        for frame in self._feed.release(_steady_ns() - age_ns):
            self._pose_missed = frame.pose is None
            self._sink(frame)

    def health(self, paused_because: str) -> dict[str, Health]:
        level, message = (WARN, paused_because) if paused_because else self._camera_state()
        values = {
            "topic": self._camera.name,
            "frames_received": self._camera.received,
            "frames_sampled": self._feed.sampled,
            "frames_skipped": self._feed.skipped,
            "late_stamps": self._feed.sampler.dropped_stamps,
            "clock_segments": self._feed.sampler.segments,
        }
        parts = {"camera": Health(level, message, values)}
        if self._poses and not paused_because:
            parts["pose"] = self._pose_health(self._poses)
        return parts

    def _camera_state(self) -> tuple[Level, str]:
        name = self._camera.name
        if silence := self._camera.silence(self._parameters.settings.stale_after):
            return ERROR, silence
        if self._feed.fault:
            return ERROR, f"Unusable frames on {name}: {self._feed.fault}"
        if self.stale:
            return WARN, f"Waiting for a frame on {name}."
        return OK, f"Recording {name}."

    def _pose_health(self, poses: Follower) -> Health:
        values = {"topic": poses.name, "poses_received": poses.received}
        # No patience: a localiser may well be silent while the robot stands still.
        if silence := poses.silence(math.inf):
            return Health(WARN, silence, values)
        if self._pose_missed:
            message = f"No pose on {poses.name} within pose_tolerance of the newest frame."
            return Health(WARN, message, values)
        return Health(OK, f"Following {poses.name}.", values)

    def _on_pose(self, message: Any, _kind: Any) -> None:
        self._feed.poses.add(message, _steady_ns())

    def _on_image(self, cdr: bytes, kind: Any) -> None:
        decode = partial(self._decode, cdr, kind)
        ros_ns = self._clock.now().nanoseconds
        wall_ns = ros_ns if ros_ns > EARLIEST_WALL_NS else time_ns()  # a simulation counts from 0
        if abs(step_ns := time_ns() - _steady_ns() - self._boot_ns) > SECOND:
            self._boot_ns += step_ns
            self._feed.note_clock_step(step_ns)
        self._feed.settings = self._parameters.settings
        self._feed.offer(Shot(cdr_stamp_ns(cdr), _steady_ns(), decode, wall_ns))
        if not self._feed.fault:
            self._usable_at = monotonic()
        self.release(_POSE_WAIT_NS if self._poses else 0)

    def _decode(self, cdr: bytes, kind: Any) -> np.ndarray:
        try:
            message = deserialize_message(cdr, kind)
        except RuntimeError as error:  # rclpy's error for bytes that are no message
            raise BadImage(str(error)) from error
        return decode_image(unless_depth(message, self._camera.name))
