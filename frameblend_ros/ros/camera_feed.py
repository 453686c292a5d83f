"""Samples the camera topic, and gives each sampled frame its pose."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from time import monotonic, monotonic_ns
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from frameblend_ros.camera.images import IMAGE_TYPES, BadImage, decode_image, rotate, unless_depth
from frameblend_ros.camera.poses import POSE_TYPES, PoseTrack
from frameblend_ros.camera.sampler import SECOND, Moment, Sampler, cdr_stamp_ns
from frameblend_ros.records import Frame
from frameblend_ros.ros.follower import Follower
from frameblend_ros.ros.parameters import Parameters
from frameblend_ros.service.health import ERROR, OK, WARN, Health, Level

_POSE_WAIT = 0.1  # seconds; a frame's nearest pose may come just after it


class CameraFeed:
    """Receive times are on the steady clock, which a paused simulation cannot stop."""

    def __init__(self, node: Node, parameters: Parameters, sink: Callable[[Frame], None]) -> None:
        settings = parameters.settings
        self._parameters, self._sink = parameters, sink
        self._sampler, self._track = Sampler(settings.fps), PoseTrack()
        self._held: deque[tuple[Moment, Frame]] = deque()
        self._sampled = self._skipped = 0
        self._fault = ""  # of the newest frame that was due
        self._usable_at = -math.inf
        self._pose_missed = False
        # Raw, since deserialising a frame that is not sampled would cost more than all else.
        self._camera = Follower(
            node,
            settings.image_topic or "image",
            IMAGE_TYPES,
            self._on_image,
            reliability=settings.image_reliability,
            raw=True,
        )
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
        self.release(_POSE_WAIT)

    def pause(self) -> None:
        for follower in filter(None, (self._poses, self._camera)):
            follower.stop()
        self._usable_at = -math.inf
        self.release()

    def restart(self) -> None:
        """Sample the next frame at once, as the first of a new mission."""
        self._sampler = Sampler(self._parameters.settings.fps)

    def release(self, age: float = 0.0) -> None:
        """Pass on the frames that have waited `age` seconds for their poses."""
        while self._held and monotonic_ns() - self._held[0][0].received_ns >= age * SECOND:
            moment, frame = self._held.popleft()
            pose = self._track.nearest(moment, self._parameters.settings.pose_tolerance)
            self._pose_missed = pose is None
            self._sink(replace(frame, pose=pose))

    def health(self, paused_because: str) -> dict[str, Health]:
        level, message = (WARN, paused_because) if paused_because else self._camera_state()
        values = {
            "topic": self._camera.name,
            "frames_received": self._camera.received,
            "frames_sampled": self._sampled,
            "frames_skipped": self._skipped,
            "late_stamps": self._sampler.dropped_stamps,
            "clock_segments": self._sampler.segments,
        }
        parts = {"camera": Health(level, message, values)}
        if self._poses and not paused_because:
            parts["pose"] = self._pose_health(self._poses)
        return parts

    def _camera_state(self) -> tuple[Level, str]:
        name = self._camera.name
        if silence := self._camera.silence(self._parameters.settings.stale_after):
            return ERROR, silence
        if self._fault:
            return ERROR, f"Unusable frames on {name}: {self._fault}"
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
        self._track.add(message, monotonic_ns())

    def _on_image(self, cdr: bytes, kind: Any) -> None:
        self._sampler.fps = self._parameters.settings.fps
        if moment := self._sampler.offer(cdr_stamp_ns(cdr), monotonic_ns()):
            self._sample(moment, cdr, kind)
        if not self._fault:
            self._usable_at = monotonic()
        self.release(_POSE_WAIT if self._poses else 0)

    def _sample(self, moment: Moment, cdr: bytes, kind: Any) -> None:
        try:
            rgb = decode_image(unless_depth(deserialize_message(cdr, kind), self._camera.name))
        except (BadImage, RuntimeError) as error:  # rclpy's error for bytes that are no message
            self._skipped, self._fault = self._skipped + 1, str(error)
            return
        self._sampler.take(moment)
        self._sampled, self._fault = self._sampled + 1, ""
        upright = rotate(rgb, self._parameters.settings.rotate)
        self._held.append((moment, Frame(upright, moment.t, cdr_stamp_ns(cdr))))
