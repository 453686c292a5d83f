"""Positions, from boxes that OpenCV projects."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from made_recordings import camera_info
from scipy.spatial.transform import Rotation

from frameblend_ros.camera.geometry import pose_of
from frameblend_ros.camera.lens import lens_of
from frameblend_ros.questions.found import Run, View
from frameblend_ros.questions.locating import Locating
from frameblend_ros.store.entries import Entry

SIZE = np.array([640, 480])
LENSES = [
    ("plumb_bob", ()),
    ("plumb_bob", (-0.25, 0.08, 0.001, 0, 0)),
    ("equidistant", (0.1, 0, 0, 0)),
]
THING = np.array([3.0, 1.0, 0.4])


def view(t, stand, thing=THING, lens=LENSES[0], rotate=0):
    """The camera looks along x, and the thing is 0.3 m across."""
    eye = np.eye(4)
    eye[:3, :3] = Rotation.from_quat([0.5, -0.5, 0.5, -0.5]).as_matrix()
    eye[:3, 3] = stand
    corners = (thing + np.array([[0, 0.15, 0.15], [0, -0.15, -0.15]]) - stand) @ eye[:3, :3]
    info = camera_info(*SIZE, 380, lens[1], lens[0])
    project = cv2.fisheye.projectPoints if lens[0] == "equidistant" else cv2.projectPoints
    pixels = project(
        corners[:, None],
        np.zeros(3),
        np.zeros(3),
        info.k.reshape(3, 3),
        np.array(lens[1] or [0.0] * 4),
    )
    points = (pixels[0][:, 0] + 0.5) / SIZE
    points += np.random.default_rng(int(t)).normal(0, 0.003, (2, 2))
    for _ in range(rotate // 90):
        points = np.stack([1 - points[:, 1], points[:, 0]], 1)
    pose = pose_of(eye, "map")
    entry = Entry(
        int(t), t, 0, 0, int(t), 0, pose, pose, "", lens_of(info, False, SIZE[::-1], rotate)
    )
    return View(entry, (*points.min(0), *points.max(0)), 2.0, True)


def positions(runs, name="box", depth=None):
    ground = SimpleNamespace(still_holds=lambda pose, _: pose)
    mission = SimpleNamespace(ground=ground, depth=lambda _: depth)
    located = Locating(mission, name, [v for run in runs for v in run]).located(
        tuple(map(Run, runs))
    )
    return [run.position and (run.position.x, run.position.y, run.position.z) for run in located]


def passing(start=0, step=0.4, **options):
    return [view(start + i, (0, step * i, 1), **options) for i in range(5)]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("lens", LENSES)
def test_rays_meet_at_the_thing_through_any_lens(lens, rotate):
    [at] = positions([passing(lens=lens, rotate=rotate)])
    assert np.linalg.norm(at - THING) < 0.08


def test_too_little_baseline_gives_no_position():
    assert positions([passing(step=0.05)]) == [None]
    assert positions([[view(t, (0, 1.5 * (t > 3), 1)) for t in range(8)]]) == [None]


@pytest.mark.parametrize("seed", range(30))
def test_a_thing_that_wanders_gets_no_position(seed):
    steps = np.random.default_rng(seed).normal(0, 0.35, (5, 3)).cumsum(0)
    [at] = positions([[view(i, (0, 0.4 * i, 1), THING + steps[i]) for i in range(5)]])
    assert at is None or np.linalg.norm(THING + steps - at, axis=1).min() < 0.5


def test_what_can_move_is_placed_only_by_a_second_pass():
    walking = [view(i, (0, 0.4 * i, 1), THING - (0, 0.15 * i, 0)) for i in range(5)]
    assert positions([walking], "person") == [None]
    assert all(positions([passing(), passing(60)], "car"))


def test_two_laps_past_two_things_are_two_objects():
    other = THING + np.array([0, 0, 1.2])
    laps = [passing(), passing(20, thing=other), passing(40)[:1], passing(60, thing=other)]
    first, second, *again = positions(laps)
    assert first != second and again == [first, second]


def test_depth_places_a_thing_from_one_view():
    [at] = positions([passing()[:1]], depth=np.full((60, 80), 3.0))
    assert np.linalg.norm(at - THING) < 0.05
    assert positions([passing()[:1]], depth=np.zeros((60, 80))) == [None]
