"""Starting, pausing, configuring and stopping."""

import signal
from dataclasses import fields

import pytest
from frameblend_ros.action import Ask
from frameblend_ros.msg import Answer
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from rclpy.action import ActionClient
from ros_harness import BEST_EFFORT, PATIENCE, running_node
from sensor_msgs.msg import Image

from frameblend_ros.records import MAX_ANSWER_TOKENS
from frameblend_ros.settings import Settings


def test_deactivating_pauses_recording_and_keeps_the_memory(node, camera):
    assert node.state() == "active"
    assert node.transition("deactivate")
    node.wait(lambda: not node.subscribers("image"))
    node.diagnosis("camera", "not active")
    answer = node.query()
    assert (answer.status, answer.frames, answer.camera_stale) == (Answer.OK, 3, True)
    assert node.transition("activate")
    node.wait(camera.publisher.get_subscription_count)
    camera.show()
    assert node.query().frames == 4


def test_a_transition_that_is_not_allowed_leaves_the_node_running(node):
    configure = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    node.service(ChangeState).call_async(configure)
    assert node.state() == "active"


def test_every_setting_is_a_described_parameter(node):
    names = [spec.name for spec in fields(Settings)]
    found = node.call(DescribeParameters, names=names).descriptors
    described = dict(zip(names, found, strict=True))
    assert all(descriptor.description for descriptor in described.values())
    assert described["max_tokens"].integer_range[0].to_value == MAX_ANSWER_TOKENS
    assert described["fps"].floating_point_range[0].from_value > 0


def test_live_parameters_change_and_the_rest_refuse(node, camera):
    assert node.set_parameter("max_tokens", 3).successful
    assert node.query(max_tokens=0).latency.tokens == 3
    for name, value in [("model", "other"), ("fps", -1), ("fps", "fast"), ("rotate", 45)]:
        result = node.set_parameter(name, value)
        assert not result.successful
        assert name in result.reason


def test_a_misspelt_parameter_is_pointed_out(node):
    assert "no setting named rotation. Did you mean rotate?" in node.log()


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"fps": 1000}, "fps must be from"),
        ({"image_topic": "my camera"}, "'my camera' is not a valid ROS name"),
        ({"memory": "perfect"}, "perfect"),
    ],
)
def test_a_refusal_at_start_up_exits_2_with_one_message(tiny_settings, parameters, words):
    with running_node(tiny_settings, **parameters) as node:
        assert node.process.wait(PATIENCE) == 2
        assert words in node.log()
        assert "Traceback" not in node.log()


def test_ctrl_c_works_while_the_model_loads(tiny_settings):
    with running_node(tiny_settings) as node:
        node.wait(lambda: "memory: Loading" in node.log())
    assert node.process.returncode == 0


@pytest.fixture(scope="module")
def managed(tiny_settings, tmp_path_factory):
    """A node that is started by hand, on a simulated clock that never ticks."""
    with running_node(
        tiny_settings,
        autostart=False,
        use_sim_time=True,
        image_reliability="reliable",
        mission_dir=str(tmp_path_factory.mktemp("managed") / "mission"),
    ) as node:
        node.diagnosis("memory", "not configured")
        assert (node.state(), node.query().status) == ("unconfigured", Answer.NOT_READY)
        assert node.transition("configure")
        assert node.query().status == Answer.NOT_READY
        assert node.transition("activate")
        node.wait_until_ready()
        yield node


@pytest.fixture
def other(managed):
    managed.client.reset()
    yield managed
    managed.tidy()


def test_forced_qos_that_cannot_match_is_reported(other):
    other.publisher(Image, "image", BEST_EFFORT)
    other.diagnosis("camera", "Incompatible QoS")


def test_a_paused_clock_stalls_nothing_and_namespaces_do_not_interfere(other, node, camera):
    overheard = node.listen(Answer, "answer")
    other.camera().show(2)
    answer = other.query()
    assert (answer.frames, answer.header.stamp.sec) == (2, 0)
    assert answer.latency.total_ms > 0
    other.client.reset()
    assert node.query("Still there?").frames == 3
    node.wait(lambda: overheard)
    assert [answer.question for answer in overheard] == ["Still there?"]


def test_cleanup_unloads_the_model_and_configure_resumes_the_mission(other):
    other.camera().show(2)
    assert other.transition("deactivate")
    assert other.transition("cleanup")
    assert other.query().status == Answer.NOT_READY
    other.wait(lambda: other.transition("configure"))
    assert other.transition("activate")
    other.wait(lambda: other.query().status == Answer.OK)
    assert other.query().frames == 2


def test_ctrl_c_in_mid_answer_replies_and_exits_cleanly(other):
    other.camera().show()
    action = ActionClient(other.node, Ask, f"{other.name}/ask")
    feedback = []
    other.wait(action.server_is_ready)
    goal = Ask.Goal(question="Tell me all.", max_tokens=MAX_ANSWER_TOKENS)
    sent = action.send_goal_async(goal, feedback.append)
    other.wait(sent.done)
    result = sent.result().get_result_async()
    other.wait(lambda: feedback)
    other.process.send_signal(signal.SIGINT)
    other.wait(result.done)
    assert result.result().result.answer.status == Answer.CANCELLED
    assert other.process.wait(PATIENCE) == 0
    assert "Traceback" not in other.log()
    action.destroy()
