"""Resuming and forgetting."""

import time

import pytest
from ros_harness import new_namespace, running_node
from sensor_msgs.msg import CompressedImage, Image

from frameblend_ros.errors import UserError
from frameblend_ros.ros.launching import LAUNCH_VARIABLE, mission_dir_for
from frameblend_ros.ros.qos import LATCHED


def test_a_restart_resumes_with_a_gap_and_forgetting_clears_latched_topics(tiny_settings):
    namespace = new_namespace()
    with running_node(tiny_settings, namespace) as node:
        node.camera().show(2)
        [before] = node.query(until=1.0).evidence
        stopped = time.time()
    with running_node(tiny_settings, namespace, allow_forget=True) as node:
        node.camera(start=5).show(2)
        away = time.time() - stopped
        [again] = node.query(until=1.0).evidence
        assert (again.id, again.wall_time) == (before.id, before.wall_time)
        [gap] = node.query().gaps
        assert gap.start == 2 and gap.end - gap.start == pytest.approx(away, abs=2)
        assert not node.set_parameter("allow_forget", False).successful
        assert not node.set_parameter("keep_days", 1e-5).successful
        newest = node.listen(CompressedImage, "overview/compressed", LATCHED)
        node.wait(lambda: newest)
        node.tidy()
        assert node.client.forget(since=3) == 2
        node.next_report()
        sheets = node.listen(Image, "evidence/image", LATCHED)
        newest = node.listen(CompressedImage, "overview/compressed", LATCHED)
        node.wait(lambda: sheets and newest)
        assert not any(sheets[0].data) and not newest[0].data


def test_forgetting_is_refused_by_default(node, camera):
    with pytest.raises(UserError, match="allow_forget"):
        node.client.forget(since=1)
    assert node.query().frames == 3


def test_new_sets_the_last_mission_aside_once_for_each_launch(make_engine, monkeypatch):
    name = f"{new_namespace()}/frameblend"
    counts = []
    for launch, given in (("a", ""), ("b", ""), ("c", "new"), ("c", "new"), ("d", "")):
        monkeypatch.setenv(LAUNCH_VARIABLE, launch)
        with make_engine(seen=1, mission_dir=mission_dir_for(name, given)) as engine:
            counts.append(engine.stats().frames)
    assert counts == [1, 2, 1, 2, 3] and mission_dir_for("/other", "") != mission_dir_for(name, "")
