"""TF and the locator, against pytransform3d."""

import numpy as np
import pytest
from made_recordings import SECOND, START, pose, transforms
from pytransform3d import rotations, transformations
from pytransform3d.transform_manager import TransformManager

from frameblend_ros.camera.locator import Locator
from frameblend_ros.camera.sampler import Moment
from frameblend_ros.camera.transforms import Transforms
from frameblend_ros.settings import Settings

AHEAD = (0, 0, 0, 1)


def at(seconds):
    return Moment(seconds, START + round(seconds * SECOND), round(seconds * SECOND))


@pytest.mark.parametrize("seed", range(20))
def test_random_trees_agree_with_an_outside_implementation(seed):
    random = np.random.default_rng(seed)
    ours = Transforms()
    theirs = TransformManager()
    share = random.random()
    for child in random.permutation(range(1, 9)):
        parent = random.integers(child)
        static = random.random() < 0.4
        places = random.normal(0, 3, (2, 3))
        turns = [rotations.random_quaternion(random) for _ in range(2)]  # w first
        for second in [0] if static else random.permutation(2).tolist():
            link = (f"/f{parent}", f"f{child}", places[second], np.roll(turns[second], -1))
            ours.add(transforms(START + second * SECOND, link), second * SECOND, static)
        part = 0 if static else share
        turn = rotations.quaternion_slerp(*turns, part, shortest_path=True)
        pq = np.r_[places[0] + part * (places[1] - places[0]), turn]
        theirs.add_transform(f"f{child}", f"f{parent}", transformations.transform_from_pq(pq))
    for first, second in (random.choice(9, 2, replace=False) for _ in range(10)):
        found = ours.lookup(f"f{first}", f"f{second}", at(share), 1.0)
        np.testing.assert_allclose(
            found, theirs.get_transform(f"f{first}", f"f{second}"), atol=1e-6
        )


def drive(locator, seconds, mapped=True, speed=1.0):
    locator.transforms.add(transforms(0, ("base_link", "camera", (0, 0, 1), AHEAD)), 0, True)
    for second in seconds:
        links = [("odom", "base_link", (speed * second, 0, 0), AHEAD)]
        links += [("map", "odom", (0, 5, 0), AHEAD)] * mapped
        locator.transforms.add(transforms(START + second * SECOND, *links), second * SECOND, False)


def where(locator, seconds, **values):
    robot, eye = locator.locate(at(seconds), "camera", Settings(**values))
    assert robot is None or (eye.x, eye.z, eye.frame_id) == (robot.x, robot.z + 1, robot.frame_id)
    return robot and (robot.x, robot.y, robot.frame_id)


def test_the_map_is_preferred_then_the_root_and_stale_links_give_nothing():
    locator = Locator()
    drive(locator, range(3))
    drive(locator, range(3, 9), mapped=False)
    assert where(locator, 1.5) == (1.5, 5, "map")
    assert where(locator, 6.5) == (6.5, 0, "odom")
    assert where(locator, 9.5) is where(locator, 1, pose_topic="none") is None


def test_a_robot_with_only_static_links_has_no_pose():
    locator = Locator()
    drive(locator, [])
    assert where(locator, 0) is None


def test_a_pose_topic_wins_only_when_it_is_named():
    locator = Locator()
    drive(locator, range(3))
    locator.poses.add(pose(7.0, START + SECOND), SECOND)
    assert where(locator, 1) == (1, 5, "map")
    assert where(locator, 1, pose_topic="pose") == (7, 2, "map")


@pytest.mark.parametrize(
    "kind, alive, speed, x",
    [
        ("PoseWithCovarianceStamped", True, 0, 7),
        ("PoseWithCovarianceStamped", False, 0, None),
        ("PoseWithCovarianceStamped", True, 0.3, None),  # it hangs, and the robot drives on
        ("Odometry", True, 0, None),
    ],
)
def test_a_silent_localiser_means_a_standstill_unless_it_is_dead(kind, alive, speed, x):
    locator = Locator(lambda *_: alive)
    drive(locator, range(20), mapped=False, speed=speed)
    locator.poses.add(pose(7.0, START, kind), 0)
    settings = Settings(pose_topic="pose")
    found = [locator.locate(at(t), "camera", settings)[0] for t in (0, 9)]
    assert [robot and robot.x for robot in found] == [7, x]
