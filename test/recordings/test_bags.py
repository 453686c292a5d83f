import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from made_recordings import (
    SECOND,
    START,
    TYPES,
    camera,
    compressed,
    image,
    numbered,
    pose,
    write_bag,
)
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import CompressionMode

from frameblend_ros.camera import feed
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.files import bag_files
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.settings import Settings

GREY = numbered(0)[..., 0]
DEPTH = image(GREY.astype(np.uint16), "16UC1")


def read(path, **settings):
    with open_recording(path, Settings(**settings)) as recording:
        return recording, list(recording.frames())


def numbers(path, **settings):
    return [int(frame.rgb[0, 0, 0]) for frame in read(path, **settings)[1]]


def write_mcap(path, messages, **options):
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=3000, **options)
        writer.start("ros2")
        schema = writer.register_schema("sensor_msgs/msg/Image", "unknown", b"")
        channel = writer.register_channel("/camera", "cdr", schema)
        for _, now, message in messages:
            data = bytes(TYPES.serialize_cdr(message, message.__msgtype__))
            writer.add_message(channel, now, data, now)
        writer.finish()
    return path


@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_every_container_opens_with_and_without_metadata(tmp_path, storage, compression):
    folder = write_bag(tmp_path / "bag", camera(range(7)), storage, compression)
    folder = folder.rename(tmp_path / "día #1? 100%")
    recording, frames = read(folder)
    assert recording.duration == 6
    assert [(f.t, f.stamp_ns) for f in frames] == [(t, START + t * SECOND) for t in (0, 2, 4, 6)]
    assert np.array_equal(frames[1].rgb, numbered(2))
    assert numbers(folder / "metadata.yaml") == [0, 2, 4, 6]
    (folder / "metadata.yaml").unlink()
    [file] = folder.iterdir()
    assert numbers(folder) == numbers(file) == [0, 2, 4, 6]


def test_splits_are_read_in_numeric_order_and_a_lost_one_is_named(tmp_path):
    for split in range(12):
        write_mcap(tmp_path / f"run_{split}.mcap", camera([split]))
    assert numbers(tmp_path, fps=1) == list(range(12))
    (tmp_path / "run_11.mcap").write_bytes(b"")
    recording, frames = read(tmp_path, fps=1)
    assert len(frames) == 11
    assert "run_11.mcap" in recording.damage[0]


@pytest.mark.parametrize(
    "options", [{}, {"compression": CompressionType.LZ4}, {"use_chunking": False}]
)
def test_an_mcap_cut_anywhere_is_read_up_to_the_damage(tmp_path, options):
    whole = write_mcap(tmp_path / "whole.mcap", camera(range(40)), **options).read_bytes()
    assert read(tmp_path / "whole.mcap")[0].damage == []
    counts = []
    for size in [*range(4000, len(whole), 1777), len(whole) - 1]:
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        recording, frames = read(tmp_path / "cut.mcap", fps=1)
        assert all(np.array_equal(frame.rgb, numbered(i)) for i, frame in enumerate(frames))
        assert "cut short" in recording.damage[0]
        counts.append(len(frames))
    assert counts == sorted(counts)
    assert counts[-1] == 40


def test_a_cut_zstd_file_is_read_up_to_the_damage(tmp_path):
    messages = camera(range(40), size=256)
    [file] = write_bag(tmp_path / "bag", messages, "MCAP", CompressionMode.FILE).glob("*.zstd")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    recording, frames = read(file, fps=1)
    assert 10 < len(frames) <= 20
    assert "cut short" in recording.damage[0]


def test_messages_still_in_a_sqlite_log_are_read(tmp_path):
    [file] = write_bag(tmp_path / "bag", camera(range(3)), "SQLITE3").glob("*.db3")
    [(_, now, message)] = camera([4])
    with closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode=WAL")
        row = now, TYPES.serialize_cdr(message, message.__msgtype__)
        recorder.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", row)
        assert numbers(file) == [0, 2, 4]


def test_broken_frames_are_counted_and_unsampled_ones_are_not_decoded(tmp_path, monkeypatch):
    messages = [
        (topic, now, replace(message, width=0) if i in (0, 5) else message)
        for i, (topic, now, message) in enumerate(camera(range(12)))
    ]
    with open_recording(write_bag(tmp_path / "bag", messages), Settings(fps=0.25)) as recording:
        decoded = []
        decode = feed.decode_image
        monkeypatch.setattr(feed, "decode_image", lambda *m: decoded.append(m) or decode(*m))
        assert [(f.t, f.rgb[0, 0, 0]) for f in recording.frames()] == [(0, 1), (5, 6), (8, 9)]
    assert (recording.skipped_frames, len(decoded)) == (2, 5)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_memory_does_not_grow_with_the_bag(tmp_path, storage):
    path = write_bag(tmp_path / "bag", camera(range(160), size=256), storage)  # 31 MB
    with open_recording(path, Settings(fps=1)) as recording:
        tracemalloc.start()
        count = sum(1 for _ in recording.frames())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert count == 160
    assert peak < 10e6


def test_frames_get_the_nearest_pose_even_if_it_comes_later(tmp_path):
    times = [START + ms * 10**6 for ms in (100, 1300, 2200)]
    poses = [("/odom", now, pose(float(i), now, "Odometry")) for i, now in enumerate(times)]
    goal = ("/goal_pose", START, pose(9.0, START))
    path = write_bag(
        tmp_path / "bag", sorted([*camera(range(6)), *poses, goal], key=lambda m: m[1])
    )
    recording, frames = read(path)
    assert [frame.pose and frame.pose.x for frame in frames] == [0, 2, None]
    assert [m.topic for m in recording.messages()][:3] == ["/camera", "/odom", "/camera"]
    assert not any(frame.pose for frame in read(path, pose_topic="none")[1])
    assert read(path, pose_topic="goal_pose")[1][0].pose.x == 9


def test_no_pose_topic_is_picked_from_several(tmp_path, caplog):
    poses = [(topic, START, pose(1.0, START)) for topic in ("/a", "/b")]
    assert read(write_bag(tmp_path / "bag", [*poses, *camera([0])]))[1][0].pose is None
    assert "--pose-topic: /a, /b" in caplog.text


def test_the_only_colour_topic_is_chosen(tmp_path):
    others = [("/a", START, DEPTH), ("/b", START, image(GREY, "mono8"))]
    path = write_bag(tmp_path / "bag", [*others, *camera([0])])
    assert read(path)[0].image_topic == "/camera"
    assert read(path, image_topic="b")[0].image_topic == "/b"
    assert read(write_bag(tmp_path / "grey", others))[0].image_topic == "/b"


@pytest.mark.parametrize(
    ("messages", "settings", "cause"),
    [
        (
            [*camera([0], "/l"), *camera([0], "/r")],
            {},
            "--image-topic.*\n  /l: colour\n  /r: colour",
        ),
        (
            [*camera([0])],
            {"image_topic": "/cam"},
            "no messages on the image_topic /cam.*\n  /camera",
        ),
        ([*camera([0])], {"pose_topic": "/camera"}, "is sensor_msgs/msg/Image, not nav_msgs"),
        ([("/d", START, DEPTH)], {}, "/d .* depth"),
        ([("/v", START, compressed(b"\0\0\0\1", "theora"))], {}, "theora.*republish"),
        ([("/j", START, compressed(b"junk"))], {}, "no usable picture.*broken"),
        ([], {}, "holds no messages"),
    ],
)
def test_an_unusable_bag_names_the_cause(tmp_path, messages, settings, cause):
    with pytest.raises(UserError, match=cause):
        read(write_bag(tmp_path / "bag", messages), **settings)


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd", "a.mp4", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"Some notes on the run.\n" * 200])
def test_other_files_are_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        read(tmp_path / name)


def test_a_wrong_folder_is_explained(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        read(tmp_path / "absent")
    write_bag(tmp_path / "inner", camera([0]))
    with pytest.raises(UserError, match=r"Did you mean .*inner"):
        read(tmp_path)
    for name in ("monday.mcap", "tuesday.mcap"):
        write_mcap(tmp_path / name, camera([0]))
    with pytest.raises(UserError, match="monday, tuesday"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("ait_images", (2, 2, 3)),
        ("ctu_raw.bag", (480, 640, 3)),
        ("realsense_depth_color.bag", (480, 640, 3)),
        ("ubiquity_aruco_marker.bag", (720, 1280, 3)),
        ("ubiquity_board_611.bag", (720, 1280, 3)),
    ],
)
def test_real_bags_open(test_data, name, shape):
    assert read(test_data / "bags" / name)[1][0].rgb.shape == shape


@pytest.mark.parametrize(
    ("name", "topic", "cause"),
    [
        ("ctu_compressedDepth.bag", "", "depth"),
        ("realsense_depth_color.bag", "/device_0/sensor_0/Depth_0/image/data", "are depth"),
        ("rosbag2_split_mcap", "", "no image topic"),
        ("rosbag2_talker_db3", "", "/topic: std_msgs/msg/String"),
        ("bagel_db3_zstd", "", "/rosout"),
        ("bagel_mcap_zstd", "", "/rosout"),
    ],
)
def test_real_bags_without_a_camera_say_so(test_data, name, topic, cause):
    with pytest.raises(UserError, match=cause):
        read(test_data / "bags" / name, image_topic=topic)


def test_a_real_jpeg_has_the_colours_of_its_raw_frame(test_data):
    raw, jpeg = (read(test_data / "bags" / f"ctu_{n}.bag")[1][0].rgb for n in ("raw", "compressed"))
    error, swapped = (np.abs(raw.astype(int) - rgb).mean() for rgb in (jpeg, jpeg[..., ::-1]))
    assert error < min(6, swapped / 1.5)


@pytest.mark.parametrize(
    "form",
    [
        "patrol_{i}",
        "{i}_patrol_2027_01_15-08_00_{i:02}",
        "patrol_2027-01-15-08-00-{i:02}_{i}",
        "2027-01-15-08-00-{i:02}_{i}",
    ],
)
def test_splits_are_in_order_under_each_way_of_naming_them(tmp_path, form):
    names = [form.format(i=i) + ".bag" for i in range(11)]
    for name in [*names, "metadata.yaml"]:
        (tmp_path / name).touch()
    assert [file.name for file in bag_files(tmp_path)] == names


def test_a_ros1_bag_that_was_never_closed_gets_its_remedy(tmp_path):
    (tmp_path / "patrol.bag.active").write_bytes(b"#ROSBAG V2.0\n")
    with pytest.raises(UserError, match="rosbag reindex"):
        read(tmp_path / "patrol.bag.active")
