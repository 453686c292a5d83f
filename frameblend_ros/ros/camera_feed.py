"""Follows the cameras, TF and the pose topic, and says how they are doing."""

import math
from collections.abc import Callable
from functools import partial
from time import monotonic, time_ns
from typing import Any

from rclpy.node import Node

from frameblend_ros.camera.poses import POSE_TYPES
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.camera.transforms import TF_TYPES
from frameblend_ros.records import EARLIEST_WALL_NS, Frame
from frameblend_ros.ros.camera_topics import CameraTopics, steady_ns
from frameblend_ros.ros.follower import Follower
from frameblend_ros.ros.names import full_name
from frameblend_ros.ros.parameters import Parameters
from frameblend_ros.service.health import ERROR, OK, WARN, Health, Level
from frameblend_ros.settings import listed

_POSE_WAIT_NS = SECOND // 10  # a frame's nearest pose may come just after it


class CameraFeed:
    """Receive times are on the steady clock, which a paused simulation cannot stop."""

    def __init__(self, node: Node, parameters: Parameters, sink: Callable[[Frame], None]) -> None:
        settings = parameters.settings
        self._parameters = parameters
        self._sink = sink
        self._clock = node.get_clock()
        self._boot_ns = time_ns() - steady_ns()  # moves when the clock is set
        self._newest: Frame | None = None
        names = [full_name(node, topic) for topic in listed(settings.image_topic) or ["image"]]
        self._rig = rig = Rig(settings, names)
        self._cameras = [
            CameraTopics(node, rig, i, self._before_image) for i in range(len(rig.feeds))
        ]
        self._tf: list[Follower] = []
        self._poses: Follower | None = None
        if settings.pose_topic != "none":
            self._tf = [
                Follower(
                    node,
                    settings.tf_topic + end,
                    TF_TYPES,
                    partial(self._on_tf, bool(end)),
                    latching=bool(end),
                )
                for end in ("_static", "")
            ]
        if settings.pose_topic not in ("", "none"):
            poses = Follower(node, settings.pose_topic, POSE_TYPES, self._on_pose, latching=True)
            self._poses = poses
            rig.locator.still_there = lambda *_: not poses.silence(math.inf)

    @property
    def stale_cameras(self) -> tuple[str, ...]:
        since = monotonic() - self._parameters.settings.stale_after
        return tuple(camera.feed.name for camera in self._cameras if camera.usable_at < since)

    @property
    def stale(self) -> bool:
        return len(self.stale_cameras) == len(self._cameras)

    def record(self) -> None:
        """Call this often while recording."""
        for camera in self._cameras:
            camera.look_for_depth()
        for follower in self._followers:
            follower.follow()
        self.release(_POSE_WAIT_NS)

    def pause(self) -> None:
        for follower in self._followers:
            follower.stop()
        for camera in self._cameras:
            camera.usable_at = -math.inf
        self.release()

    def restart(self) -> None:
        """Sample the next frame at once, as the first of a new mission."""
        self._rig.restart()

    def release(self, age_ns: int = 0) -> None:
        """Pass on the frames that have waited this long for their poses."""
        self._rig.settings = self._parameters.settings
        for frame in self._rig.release(steady_ns() - age_ns):
            self._newest = frame
            self._sink(frame)

    def health(self, paused_because: str) -> dict[str, Health]:
        """With several cameras, `camera` is the worst of them."""
        each = {
            f"camera {c.feed.name}": self._camera_health(c, paused_because) for c in self._cameras
        }
        parts = {"camera": max(each.values(), key=lambda health: health.level)}
        parts |= each if len(each) > 1 else {}
        if not paused_because and (self._poses or any(tf.received for tf in self._tf)):
            parts["pose"] = self._pose_health()
        return parts

    @property
    def _followers(self) -> list[Follower]:
        """Pictures last, so that what places them is there first."""
        cameras = (follower for camera in self._cameras for follower in camera.followers)
        return [*self._tf, *([self._poses] if self._poses else []), *cameras]

    def _camera_health(self, camera: CameraTopics, paused_because: str) -> Health:
        feed = camera.feed
        level, message = (WARN, paused_because) if paused_because else self._camera_state(camera)
        values = {
            "topic": feed.name,
            "frames_received": camera.images.received,
            "frames_sampled": feed.sampled,
            "frames_skipped": feed.skipped,
            "late_stamps": feed.sampler.dropped_stamps,
            "clock_segments": feed.sampler.segments,
            "calibrated": feed.info is not None,
        }
        return Health(level, message, values)

    def _camera_state(self, camera: CameraTopics) -> tuple[Level, str]:
        name = camera.feed.name
        if silence := camera.images.silence(self._parameters.settings.stale_after):
            return ERROR, silence
        if camera.feed.fault:
            return ERROR, f"Unusable frames on {name}: {camera.feed.fault}"
        if name in self.stale_cameras:
            return WARN, f"Waiting for a frame on {name}."
        return OK, f"Recording {name}."

    def _pose_health(self) -> Health:
        settings = self._parameters.settings
        by_tf = not self._poses or (not self._poses.received and self._tf[-1].received)
        source = self._tf[-1] if by_tf or not self._poses else self._poses
        values = {"topic": source.name, "poses_received": source.received}
        pose = self._newest and self._newest.pose
        # No patience: a localiser may well be silent while the robot stands still.
        if not (by_tf and pose) and (silence := source.silence(math.inf)):
            return Health(WARN, silence, values)
        if self._newest and not pose:
            subject = f" of {settings.robot_frame}" if by_tf else ""
            message = (
                f"No pose{subject} on {source.name} within pose_tolerance of the newest frame."
            )
            return Health(WARN, message, values)
        if by_tf and pose and pose.frame_id != settings.map_frame:
            message = f"TF has no {settings.map_frame} frame, so poses are in {pose.frame_id}."
            return Health(WARN, message, values)
        return Health(OK, f"Following {source.name}.", values)

    def _on_pose(self, message: Any, _kind: Any) -> None:
        assert self._poses
        self._rig.locator.poses.add(message, steady_ns(), self._poses.latched)

    def _on_tf(self, static: bool, message: Any, _kind: Any) -> None:
        self._rig.locator.transforms.add(message, steady_ns(), static)

    def _before_image(self) -> int:
        """Return the time of day."""
        self.release(_POSE_WAIT_NS)
        if abs(step_ns := time_ns() - steady_ns() - self._boot_ns) > SECOND:
            self._boot_ns += step_ns
            self._rig.note_clock_step(step_ns)
        ros_ns = self._clock.now().nanoseconds
        return ros_ns if ros_ns > EARLIEST_WALL_NS else time_ns()  # a simulation counts from 0
