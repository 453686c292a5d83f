"""Says where the robot and a camera were, from TF and from a pose topic."""

from collections.abc import Callable

import numpy as np

from frameblend_ros.camera.geometry import matrix_of, pose_of, separation
from frameblend_ros.camera.poses import Fix, PoseTrack
from frameblend_ros.camera.sampler import Moment
from frameblend_ros.camera.transforms import Transforms
from frameblend_ros.records import Pose
from frameblend_ros.settings import Settings

# A localiser that has let the robot move this far without a word is dead.
SILENT_METRES = 0.6
SILENT_RADIANS = 0.6
SPARE_ROBOT_FRAME = "base_footprint"

# Given a silent localiser's last pose, and whether odometry confirms a standstill.
StillThere = Callable[[Fix, bool], bool]


class Locator:
    def __init__(self, still_there: StillThere = lambda *_: False) -> None:
        self.poses = PoseTrack()
        self.transforms = Transforms()
        self.still_there = still_there
        self._standstill: tuple[Fix, Pose | None] | None = None  # with TF's pose as it began

    def locate(
        self, moment: Moment, camera_frame: str, settings: Settings
    ) -> tuple[Pose | None, Pose | None]:
        """Return the robot's pose and the camera's, which are in one frame."""
        if settings.pose_topic == "none":
            return None, None
        robot = settings.robot_frame
        if robot not in self.transforms and SPARE_ROBOT_FRAME in self.transforms:
            robot = SPARE_ROBOT_FRAME
        if not (self.poses or robot in self.transforms):
            return None, self._in_tree(camera_frame, moment, settings)
        by_tf = self._in_tree(robot, moment, settings)
        by_topic = self._on_topic(moment, by_tf, settings)
        mapped = (p for p in (by_tf, by_topic) if p and p.frame_id == settings.map_frame)
        pose = by_topic if settings.pose_topic and self.poses else next(mapped, by_tf or by_topic)
        if pose is None:
            return None, None
        subject = (pose is by_topic and self.poses.subject) or robot
        mount = self.transforms.lookup(camera_frame, subject, moment, settings.pose_tolerance)
        return pose, None if mount is None else pose_of(matrix_of(pose) @ mount, pose.frame_id)

    def _in_tree(self, frame: str, moment: Moment, settings: Settings) -> Pose | None:
        tolerance = settings.pose_tolerance
        mapped = self.transforms.lookup(frame, settings.map_frame, moment, tolerance)
        if mapped is not None:
            return pose_of(mapped, settings.map_frame)
        poses: dict[str, np.ndarray] = self.transforms.ancestors(frame, moment, tolerance)
        *below, root = poses
        # A root that is bolted to the robot says nothing of where that is.
        return pose_of(poses[root], root) if any(map(self.transforms.moves, below)) else None

    def _on_topic(self, moment: Moment, by_tf: Pose | None, settings: Settings) -> Pose | None:
        fix = self.poses.standing(moment)
        if fix and (self._standstill is None or self._standstill[0] != fix):
            self._standstill = fix, by_tf
        if (pose := self.poses.nearest(moment, settings.pose_tolerance)) or fix is None:
            return pose
        began = self._standstill and self._standstill[1]
        if not (began and by_tf and began.frame_id == by_tf.frame_id):
            return fix.pose if self.still_there(fix, False) else None
        metres, radians = separation(matrix_of(began), matrix_of(by_tf))
        stands = metres < SILENT_METRES and radians < SILENT_RADIANS
        return fix.pose if stands and self.still_there(fix, True) else None
