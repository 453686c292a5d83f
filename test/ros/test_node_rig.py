"""TF, a latched localiser and several cameras, live."""

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from ros_harness import START, Camera, running_node, stamped
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from frameblend_ros.ros.qos import LATCHED


def link(parent, child, x, seconds):
    message = stamped(TransformStamped(child_frame_id=child), seconds)
    message.header.frame_id = parent
    message.transform.translation.x = float(x)
    return TFMessage(transforms=[message])


@pytest.fixture(scope="module")
def rig(tiny_settings):
    with running_node(
        tiny_settings, image_topic=["front", "rear"], tf_topic="tf", pose_topic="amcl"
    ) as node:
        node.wait_until_ready()
        yield node


@pytest.fixture
def front(rig):
    rig.client.reset()
    yield Camera(rig, rig.followed_publisher(Image, "front"), START)
    rig.tidy()


def test_tf_gives_poses_and_says_when_they_are_not_in_the_map(rig, front):
    tf = rig.followed_publisher(TFMessage, "tf")
    for second in (-0.5, 0.5):
        tf.publish(link("odom", "base_link", 4 + second, START + second))
    rig.next_report()
    front.show()
    [seen] = rig.query().evidence
    assert (seen.pose.header.frame_id, seen.pose.pose.position.x) == ("odom", 4)
    rig.diagnosis("pose", "poses are in odom")


def test_a_dead_camera_leaves_the_other_fresh(rig, front):
    Camera(rig, rig.followed_publisher(Image, "rear"), START).show()
    rig.diagnosis(f"camera {rig.namespace}/rear", "No messages", reports=8)
    front.show()
    answer = rig.query()
    assert not answer.camera_stale
    assert {seen.camera for seen in answer.evidence} == {
        f"{rig.namespace}/{n}" for n in ("front", "rear")
    }


def test_a_pose_latched_long_ago_holds_until_its_localiser_dies(rig, front):
    amcl = rig.node.create_publisher(PoseWithCovarianceStamped, f"{rig.namespace}/amcl", LATCHED)
    fix = stamped(PoseWithCovarianceStamped(), START - 100)
    fix.header.frame_id = "map"
    amcl.publish(fix)
    rig.wait(lambda: rig.counts("pose")["topic"].endswith("amcl"))
    front.stamp += 50
    front.show()
    assert rig.query(since=-0.5).evidence[0].pose.header.frame_id == "map"
    rig.node.destroy_publisher(amcl)
    rig.diagnosis("pose", "No publisher")
    front.show()
    assert not rig.query(since=-0.5).evidence[0].has_pose
