import av
import cv2
import numpy as np
import pytest
from made_recordings import numbered, write_video

from frameblend_ros.camera.images import decode_image
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.settings import Settings


def shades(count):
    return [np.full((32, 48, 3), (20 * i, 0, 0), np.uint8) for i in range(count)]


def frames(path, **settings):
    return list(open_recording(path, Settings(**settings)).frames())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_variable_rate_is_sampled_by_presentation_time(tmp_path, suffix):
    times = [0, 100, 200, 1900, 2100, 2200, 7000, 7100]
    sampled = frames(write_video(tmp_path / f"a:b{suffix}", shades(8), times))
    assert [frame.t for frame in sampled] == [0, 2.1, 7]
    assert [round(frame.rgb[..., 0].mean() / 20) for frame in sampled] == [0, 4, 6]


@pytest.mark.parametrize("anticlockwise", [90, 180, -90])
def test_rotation_metadata_is_applied_as_opencv_applies_it(tmp_path, anticlockwise):
    if not hasattr(av.VideoStream, "set_display_rotation"):
        pytest.skip("this PyAV cannot write rotation metadata")
    picture = np.zeros((32, 48, 3), np.uint8)
    picture[:16, :16] = 255
    path = write_video(tmp_path / "a.mp4", [picture] * 2, [0, 100], anticlockwise=anticlockwise)
    player = cv2.VideoCapture(str(path))
    player.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    assert np.array_equal(frames(path)[0].rgb > 128, player.read()[1] > 128)
    assert np.array_equal(frames(path, rotate=anticlockwise % 360)[0].rgb > 128, picture > 128)


def test_a_cut_video_is_read_up_to_the_cut(tmp_path):
    pictures = [numbered(i, 64) for i in range(20)]
    path = write_video(tmp_path / "a.mkv", pictures, range(0, 20_000, 1000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = open_recording(path, Settings(fps=1))
    assert 3 <= len(list(recording.frames())) < 20
    assert "cut short" in recording.damage[0]


def test_every_frame_can_be_played_as_a_message(tmp_path):
    path = write_video(tmp_path / "a.mp4", shades(3), [0, 100, 200])
    messages = list(open_recording(path, Settings()).messages())
    assert [message.received_ns for message in messages] == [0, 10**8, 2 * 10**8]
    assert np.array_equal(decode_image(messages[2].parse()), frames(path, fps=10)[2].rgb)
