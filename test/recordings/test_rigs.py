"""Bags with TF, calibration, depth and several cameras."""

import numpy as np
import pytest
from made_recordings import SECOND, START, camera, camera_info, image, pose, transforms, write_bag

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.settings import Settings

AHEAD = (0, 0, 0, 1)


def read(tmp_path, messages, **values):
    path = write_bag(tmp_path / "bag", sorted(messages, key=lambda message: message[1]))
    with open_recording(path, Settings(**values)) as recording:
        return list(recording.frames())


def driving(seconds):
    yield "/tf_static", START, transforms(0, ("base_link", "camera", (0, 0, 1), AHEAD))
    for second in seconds:
        now = START + round(second * SECOND)
        yield "/tf", now, transforms(now, ("map", "base_link", (second, 0, 0), AHEAD))


def test_tf_is_interpolated_and_beats_an_odometry_topic(tmp_path):
    odometry = [("/odom", START, pose(9.0, START, "Odometry"))]
    frames = read(tmp_path, [*camera(range(5)), *driving([0, 1.5, 2.5, 3.5, 4.25]), *odometry])
    assert [(f.pose.x, f.eye.z, f.pose.frame_id) for f in frames] == [
        (x, 1, "map") for x in (0, 2, 4)
    ]


@pytest.mark.parametrize("frame_id, aligned", [("camera", True), ("depth_optical", False)])
def test_calibration_and_aligned_depth_are_found_and_turned(tmp_path, frame_id, aligned):
    depth = image(np.arange(6, dtype=np.uint16).reshape(2, 3) * 500, "16UC1")
    depth.header.frame_id = frame_id
    messages = [*camera([0], "/cam/color/image_raw"), *driving([0])]
    messages += [("/cam/color/camera_info", START, camera_info(16, 16, 8))]
    messages += [("/cam/aligned_depth_to_color/image_raw", START + 9, depth)]
    [frame] = read(tmp_path, messages, rotate=90)
    assert (frame.lens.fx, frame.lens.cx, frame.lens.rotate) == (0.5, 0.5, 90)
    assert (
        frame.depth.tolist() == [[1.5, 0], [2, 0.5], [2.5, 1]] if aligned else frame.depth is None
    )


def test_each_camera_has_its_own_sampling_and_rotation_on_one_clock(tmp_path):
    wide = np.zeros((4, 8, 3), np.uint8)
    rear = [("/rear", START + s * SECOND, image(wide, stamp_ns=s * SECOND)) for s in range(3, 7)]
    frames = read(
        tmp_path, [*camera(range(5), "/front"), *rear], image_topic="front, rear", rotate=[0, 90]
    )
    assert [(f.camera, f.t, len(f.rgb)) for f in frames] == [
        *(("/front", 0, 16), ("/front", 2, 16), ("/rear", 3, 8), ("/front", 4, 16), ("/rear", 5, 8))
    ]
    with pytest.raises(UserError, match="one value for each camera"):
        Settings(image_topic="a,b,c", rotate="0,90")


@pytest.mark.parametrize("later_x, held", [(1.2, 1), (9.0, None), (None, None)])
def test_a_silent_localiser_stood_still_only_if_it_goes_on_from_there(tmp_path, later_x, held):
    fixes = [(0, 1.0), *([(9, later_x)] if later_x else [])]
    kind = "PoseWithCovarianceStamped"
    poses = [
        ("/amcl_pose", START + s * SECOND, pose(x, START + s * SECOND, kind)) for s, x in fixes
    ]
    frames = read(tmp_path, [*camera(range(7)), *poses])
    assert [frame.pose and frame.pose.x for frame in frames] == [1, held, held, held]
