"""Cameras of every kind, their clocks, and the reasons for silence."""

import io

import numpy as np
import PIL.Image
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from frameblend_ros.msg import Answer
from ros_harness import BEST_EFFORT, RELIABLE, START, image, picture, running_node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String


def newest_thumbnail(node):
    [newest] = node.query(since=-0.1).evidence
    return PIL.Image.open(io.BytesIO(bytes(newest.thumbnail.data)))


def test_a_camera_may_start_late_and_come_back_with_any_type_and_qos(node):
    kinds = [(Image, BEST_EFFORT), (Image, RELIABLE), (CompressedImage, RELIABLE)]
    kinds += [(CompressedImage, BEST_EFFORT), (CompressedImage, BEST_EFFORT)]
    for turn, (kind, reliability) in enumerate(kinds):
        rgb = picture(turn)
        node.camera(kind, reliability, START + 10 * turn).show(message=image(rgb, kind))
        seen = np.asarray(newest_thumbnail(node).resize((64, 48)), int)
        assert np.abs(seen - rgb).mean() < 20
        node.tidy()
    assert node.query().frames == len(kinds)


def test_a_fast_camera_is_sampled_at_fps(node):
    camera = node.camera()
    for tick in range(21):
        camera.send(stamp=START + tick / 5)
    node.wait(lambda: node.query().covered.end == 4)
    assert node.query().frames == 3


def test_no_publisher_lists_the_image_topics_that_exist(node):
    node.publisher(CompressedImage, "front/compressed")
    status = node.diagnosis("camera", f"{node.namespace}/front/compressed")
    assert status.level == DiagnosticStatus.ERROR
    assert status.message.startswith(f"No publisher on {node.namespace}/image.")
    assert "evidence" not in status.message


def test_depth_labelled_mono16_is_refused(tiny_settings):
    depth = Image(height=2, width=2, step=4, encoding="mono16", data=bytes(8))
    with running_node(tiny_settings, image_topic="depth/image") as node:
        publisher = node.followed_publisher(Image, "depth/image")
        publisher.publish(depth)
        node.diagnosis("camera", "depth images (mono16)")
        assert node.query().frames == 0


def test_a_wrong_type_is_named(node):
    node.publisher(String, "image")
    assert "std_msgs/msg/String" in node.diagnosis("camera", "Wrong type").message


def test_a_camera_that_falls_silent_is_reported_and_marks_the_answers(node, camera):
    node.diagnosis("camera", "Recording", meanwhile=camera.show)
    camera.show()
    assert not node.query().camera_stale
    node.diagnosis("camera", "No messages")
    answer = node.query()
    assert (answer.status, answer.camera_stale) == (Answer.OK, True)
    assert "stale" in answer.message


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (image(picture(0), encoding="16UC1"), "depth"),
        (image(picture(0), encoding="xyz9"), "'xyz9' is not supported"),
        (Image(width=9000, height=9000, step=9000, encoding="mono8"), "64 megapixels"),
        (CompressedImage(format="h264", data=b"\0\0\0\1"), "h264 video packets"),
    ],
    ids=["depth", "encoding", "size", "video"],
)
def test_unusable_frames_are_named_and_the_next_good_one_is_taken(node, message, words):
    camera = node.camera(type(message))
    node.diagnosis("camera", words, meanwhile=lambda: camera.send(message))
    assert node.query().status == Answer.NO_FRAMES
    camera.show()


@pytest.mark.parametrize("stamp", [0, START], ids=["zero", "stuck"])
def test_stamps_that_do_not_advance_are_sampled_by_receive_time(node, stamp):
    camera = node.camera()
    assert node.set_parameter("fps", 10).successful
    node.wait(lambda: camera.send(stamp=stamp) or node.query().frames >= 4)
    assert node.set_parameter("fps", 0.5).successful
    assert node.query().covered.end >= 0.3


def test_a_looping_bag_keeps_the_memory_and_late_stamps_are_counted(node, camera):
    camera.send(stamp=START + 3.5)
    camera.send(stamp=START)  # the loop's first frame shares a period with its last
    camera.stamp = START + 2
    camera.show(2)
    assert node.query().frames >= 5
    assert [seen.stamp.sec for seen in node.query(until=1.0).evidence] == [START]
    counts = node.counts("camera")
    assert (counts["late_stamps"], counts["clock_segments"]) == ("1", "2")


def test_an_answer_names_the_span_it_covers_and_its_gaps(node, camera):
    camera.stamp = START + 100
    camera.show(2)
    answer = node.query()
    assert (answer.covered.start, answer.covered.end) == (0, 102)
    assert [(gap.start, gap.end) for gap in answer.gaps] == [(4, 100)]


def test_rotate_changes_while_the_node_runs(node):
    assert node.set_parameter("rotate", 90).successful
    node.camera().show()
    assert node.set_parameter("rotate", 0).successful
    width, height = newest_thumbnail(node).size
    assert height > width
