import math

import pytest
from made_recordings import SECOND, START, pose

from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import Moment
from frameblend_ros.records import Pose


def track(stamps, capacity=100):
    """Pose i is at x = i, and is received at second i."""
    poses = PoseTrack(capacity)
    for i, stamp in enumerate(stamps):
        poses.add(pose(float(i), stamp * SECOND), i * SECOND)
    return poses


def x_at(poses, stamp, received):
    found = poses.nearest(Moment(0, round(stamp * SECOND), round(received * SECOND)), 1.0)
    return found and found.x


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
def test_each_message_type_gives_the_whole_pose(kind):
    poses = PoseTrack()
    poses.add(pose(1.0, START, kind), 0)
    poses.add(pose(math.nan, START + 1, kind), 1)
    assert poses.nearest(Moment(0, START + 1, 1), 1) == Pose(1, 2, 3, 0, 0, 0.6, 0.8, "map")


def test_a_late_frame_gets_the_pose_at_its_stamp():
    assert x_at(track(range(100, 110)), stamp=102.4, received=9) == 2


def test_no_pose_is_guessed():
    assert x_at(track([]), 100, 0) is None
    assert x_at(track(range(100, 110)), stamp=110.1, received=9) is None
    assert x_at(track(range(100, 110), capacity=3), stamp=102, received=9) is None


def test_receive_times_are_compared_when_the_stamps_share_no_clock():
    assert x_at(track(range(9000, 9010)), stamp=360, received=4.2) == 4
    assert x_at(track(range(9000, 9010)), stamp=0, received=4.2) == 4
    assert x_at(track([0] * 10), stamp=5, received=7) == 7
    assert x_at(track([5] * 10), stamp=50, received=7) == 7
    assert x_at(track(range(9000, 9010)), stamp=9003, received=5000) is None


def test_poses_from_before_a_clock_reset_are_not_matched():
    assert x_at(track([1, 2, 3, 4, 5, 6, 1, 2]), stamp=2, received=7) == 7
    assert x_at(track([1, 2, 3, 4, 5, 6, 1, 2]), stamp=5, received=10) is None
