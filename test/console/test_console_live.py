"""The page in a real browser, attached to a real node over DDS."""

import os
import re
from contextlib import closing
from dataclasses import asdict

import pytest
from console_harness import expect_streamed_answer_with_evidence, running
from playwright.sync_api import expect

from frameblend_ros.cli.demo_mission import write_mission
from frameblend_ros.recordings.opening import open_recording

for module in ("rclpy", "frameblend_ros.msg"):
    pytest.importorskip(module, reason="needs ROS 2 and the built package: run ./dev test")


def test_it_joins_in_mid_mission_and_follows_the_node_away_and_back(
    page, tiny_settings, tmp_path, monkeypatch
):
    from frameblend_ros.ros.client import Client
    from frameblend_ros.ros.player import Player
    from frameblend_ros.ros.sandbox import node_process, private_graph

    for variable, value in (private_graph(tmp_path) | {"OMP_NUM_THREADS": "1"}).items():
        monkeypatch.setenv(variable, value)
    robot = f"/console_{os.getpid()}"
    name = f"{robot}/frameblend"
    phase = page.locator("#phase")
    parameters = asdict(tiny_settings) | {
        "pose_topic": "pose",
        "max_tokens": 1024,
        "focus_context": False,
    }
    with (
        node_process(parameters, robot) as node,
        open_recording(write_mission(tmp_path / "bag"), tiny_settings) as recording,
        closing(Player(recording, f"{robot}/image", f"{robot}/pose")) as player,
        Client(name) as client,
    ):
        player.wait_for_subscriber(give_up=lambda: node.poll() is not None)
        player.play(rate=16)
        with running("console", "--node", name, "--port", 0) as url:
            page.goto(url)
            expect(phase).to_have_text("Live")
            expect(page.locator("#now")).to_have_text("0:14")
            expect(page.locator("#latest")).to_be_visible()
            expect(page.locator("[data-part=memory]")).to_contain_text("Ready.")
            expect(page.locator("[data-part=camera]")).to_contain_text(f"{robot}/image")
            card = expect_streamed_answer_with_evidence(page)

            client.reset()
            expect(card).to_have_class(re.compile("earlier"))
            expect(page.locator("#marks .pin")).to_have_count(0)
            expect(page.locator("#latest")).to_be_hidden()

            node.terminate()
            expect(phase).to_have_text("Node away")
            expect(page.locator("#notice")).to_contain_text(f"Found no node {name}")
            expect(page.locator("#ask")).to_be_disabled()
            with node_process(parameters | {"autostart": False}, robot):
                expect(page.locator("#notice")).to_contain_text("not configured")
        expect(phase).to_have_text("Console offline")
