"""Ordinary inputs that are easy to refuse or to misread, from the test data's own maker."""

import runpy

import cv2
import numpy as np
import pytest

from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.settings import Settings

STORY = [0, 10, 20, 30, 40, 50]  # of the footage, at 5 frames a second
CASES = """split_counter_first slow_stamps thermal_mono16 usb_cam_raw_mjpeg h264_ffmpeg_packet
h264_foxglove_video h264_compressed_image amcl_standstill one_camera_three_topics stereo_pair
video_segments foxglove_jpeg.mcap foxglove_raw.mcap foxglove_json.mcap cover_first.mp4
wide_pixels.mp4 clock_restart.ts cut_db3 numbered_pictures"""
SHOWN = {"cut_db3": STORY[:4], "numbered_pictures": list(range(0, 60, 5))}


@pytest.fixture(scope="module")
def maker(test_data):
    if not (path := test_data.parent / "tools" / "make_cases.py").exists():
        pytest.skip("the test data comes without its case maker")
    return runpy.run_path(str(path))


@pytest.mark.parametrize("name", CASES.split())
def test_each_case_gives_the_story(maker, tmp_path, name):
    maker[name.partition(".")[0]](tmp_path / name)
    with open_recording(tmp_path / name, Settings()) as recording:
        frames = list(recording.frames())
    shown = SHOWN.get(name, STORY)
    assert [frame.t for frame in frames] == pytest.approx(range(0, 2 * len(shown), 2), abs=0.01)
    assert bool(recording.damage) == (name == "cut_db3")
    for frame, index in zip(frames, shown, strict=True):
        expected = maker["footage"]()[index][..., ::-1]
        if name == "thermal_mono16":
            grey = cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY)
            assert frame.rgb.std() > 0.9 * grey.std()
            assert np.corrcoef(grey.ravel(), frame.rgb[..., 0].ravel())[0, 1] > 0.99
        else:
            assert np.abs(frame.rgb.astype(int) - expected).mean() < 8
    if name == "amcl_standstill":
        assert [frame.pose.x for frame in frames] == [0, 1, 1, 1, 1, 1.25]
