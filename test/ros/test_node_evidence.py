"""When and where."""

import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_harness import BEST_EFFORT, RELIABLE, START, stamped
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray


def send_pose(publisher, seconds, x):
    message = stamped(publisher.msg_type(), seconds)
    message.header.frame_id = "map"
    getattr(message.pose, "pose", message.pose).position.x = float(x)
    publisher.publish(message)


def drive(node, poses, frames):
    """Show frames with x = t, having sent the poses around each."""
    camera = node.camera()
    for t in range(0, 2 * frames + 1):
        send_pose(poses, START + t, x=t)
    camera.show(frames)
    return camera


@pytest.mark.parametrize(
    ("kind", "reliability"),
    [(Odometry, BEST_EFFORT), (PoseStamped, RELIABLE), (PoseWithCovarianceStamped, RELIABLE)],
)
def test_evidence_has_its_stamp_and_a_pose_that_can_be_a_goal(node, kind, reliability):
    drive(node, node.followed_publisher(kind, "pose", reliability), frames=3)
    evidence = node.query().evidence
    assert evidence
    for seen in evidence:
        assert seen.stamp.sec == START + seen.t
        assert seen.has_pose
        assert (seen.pose.header.frame_id, seen.pose.pose.position.x) == ("map", seen.t)
        assert (seen.pose.header.stamp.sec, seen.pose.pose.orientation.w) == (0, 1)


def test_a_frame_with_no_pose_near_it_gets_none(node):
    camera = drive(node, node.followed_publisher(PoseStamped, "pose"), frames=2)
    # As the very first step, a minute sent in 60 ms would be read as stamps in milliseconds.
    camera.stamp = START + 60
    camera.show()
    assert [seen.has_pose for seen in node.query(since=59.0).evidence] == [False]
    node.diagnosis("pose", "within pose_tolerance")
    node.tidy()
    node.diagnosis("pose", "No publisher")


def test_rviz_gets_the_latest_evidence_even_if_it_starts_late_and_a_reset_clears_it(node):
    drive(node, node.followed_publisher(PoseStamped, "pose"), frames=2)
    evidence = node.query().evidence
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    images = node.listen(Image, "evidence/image", latched)
    arrays = node.listen(MarkerArray, "evidence/markers", latched)
    node.wait(lambda: images and arrays)
    assert (images[-1].encoding, images[-1].width) == ("rgb8", 320 * len(evidence))
    arrows = [marker for marker in arrays[-1].markers if marker.ns == "pose"]
    assert [arrow.pose for arrow in arrows] == [seen.pose.pose for seen in evidence]
    node.client.reset()
    node.wait(lambda: [marker.action for marker in arrays[-1].markers] == [Marker.DELETEALL])
