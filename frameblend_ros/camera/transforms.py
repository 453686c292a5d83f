"""The TF tree, from /tf and /tf_static messages. It needs no ROS."""

import math
from bisect import bisect_left, insort
from typing import Any, NamedTuple

import numpy as np

from frameblend_ros.camera.geometry import between, matrix_of
from frameblend_ros.camera.sampler import CLOCK_JUMP_NS, SECOND, Moment, header_stamp_ns
from frameblend_ros.records import Pose

TF_TYPES = ("tf2_msgs/msg/TFMessage",)
HISTORY_NS = 30 * SECOND
MAX_LINKS = 4096  # frames in the tree; a marker detector can make up new ones without end


class _Sample(NamedTuple):
    stamp_ns: int
    received_ns: int
    pose: Pose  # of the child, in the parent that its frame_id names


def _stamp(sample: _Sample) -> int:
    return sample.stamp_ns


class Transforms:
    """Receive times must be on the clock that the sampler is given."""

    def __init__(self) -> None:
        self._static: dict[str, Pose] = {}  # by child
        self._moving: dict[str, list[_Sample]] = {}

    def __contains__(self, frame: str) -> bool:
        newest = (samples[-1].pose for samples in self._moving.values())
        parents = (pose.frame_id for pose in (*self._static.values(), *newest))
        return frame in self._static or frame in self._moving or frame in parents

    def add(self, message: Any, received_ns: int, static: bool) -> None:
        for link in message.transforms:
            at = link.transform.translation
            turn = link.transform.rotation
            x, y, z, qx, qy, qz, qw = numbers = at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
            child = link.child_frame_id.lstrip("/")
            pose = Pose(x, y, z, qx, qy, qz, qw, link.header.frame_id.lstrip("/"))
            if not all(map(math.isfinite, numbers)) or child == pose.frame_id:
                continue
            if static:
                self._static[child] = pose
            else:
                self._add_sample(
                    child, _Sample(header_stamp_ns(link) or received_ns, received_ns, pose)
                )

    def ancestors(self, frame: str, moment: Moment, tolerance: float) -> dict[str, np.ndarray]:
        """The frame's pose in itself and in each frame above it, as far as links are fresh."""
        poses = {frame: np.eye(4)}
        while (link := self._link(frame, moment, tolerance)) and link[0] not in poses:
            poses[link[0]] = link[1] @ poses[frame]
            frame = link[0]
        return poses

    def lookup(
        self, frame: str, within: str, moment: Moment, tolerance: float
    ) -> np.ndarray | None:
        """One frame's pose in another."""
        ours, theirs = (self.ancestors(name, moment, tolerance) for name in (frame, within))
        common = next((name for name in ours if name in theirs), None)
        return None if common is None else np.linalg.inv(theirs[common]) @ ours[common]

    def moves(self, frame: str) -> bool:
        """Whether its link to its parent changes."""
        return frame in self._moving

    def _add_sample(self, child: str, sample: _Sample) -> None:
        samples = self._moving.pop(child, [])  # so that the longest silent comes first
        if samples and sample.stamp_ns < samples[-1].stamp_ns - HISTORY_NS // 6:
            samples = []  # the clock was set back
        insort(samples, sample, key=_stamp)
        del samples[: max(0, bisect_left(samples, sample.stamp_ns - HISTORY_NS, key=_stamp) - 1)]
        del samples[:-8192]
        self._moving[child] = samples
        if len(self._moving) > MAX_LINKS:
            del self._moving[next(iter(self._moving))]

    def _link(self, child: str, moment: Moment, tolerance: float) -> tuple[str, np.ndarray] | None:
        if not (samples := self._moving.get(child)):
            pose = self._static.get(child)
            return (pose.frame_id, matrix_of(pose)) if pose else None
        at = moment.received_ns + samples[-1].stamp_ns - samples[-1].received_ns
        if moment.stamp_ns and abs(moment.stamp_ns - at) < CLOCK_JUMP_NS:  # they share a clock
            at = moment.stamp_ns
        place = bisect_left(samples, at, key=_stamp)
        before, after = samples[max(0, place - 1)], samples[min(place, len(samples) - 1)]
        nearest = min(before, after, key=lambda sample: abs(sample.stamp_ns - at))
        if abs(nearest.stamp_ns - at) > tolerance * SECOND:
            return None
        if before.stamp_ns == after.stamp_ns or before.pose.frame_id != after.pose.frame_id:
            return nearest.pose.frame_id, matrix_of(nearest.pose)
        share = (at - before.stamp_ns) / (after.stamp_ns - before.stamp_ns)
        return before.pose.frame_id, between(matrix_of(before.pose), matrix_of(after.pose), share)
