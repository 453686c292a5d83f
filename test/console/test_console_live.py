"""The page in a real browser, attached to a real node over DDS."""

import os
import re
import signal
import time
from contextlib import closing
from dataclasses import asdict

import pytest
from console_harness import ask, expect_streamed_answer_with_evidence, running
from playwright.sync_api import expect

from frameblend_ros.cli.demo_mission import write_mission
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.records import Status

for module in ("rclpy", "frameblend_ros.msg"):
    pytest.importorskip(module, reason="needs ROS 2 and the built package: run ./dev test")


def test_it_joins_in_mid_mission_and_follows_the_node_away_and_back(
    page, tiny_settings, tiny_model, tmp_path, monkeypatch
):
    from nav_msgs.msg import OccupancyGrid

    from frameblend_ros.ros.client import Client
    from frameblend_ros.ros.player import Player
    from frameblend_ros.ros.qos import LATCHED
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
            expect(phase).to_have_text("No camera")
            expect(page.locator("#notice")).to_contain_text("Nothing new is being seen")
            expect(page.locator("#latest")).to_be_visible()
            expect(page.locator("[data-part=memory]")).to_contain_text("Ready.")
            expect(page.locator("[data-part=camera]")).to_contain_text(f"{robot}/image")
            card = expect_streamed_answer_with_evidence(page)

            floor = OccupancyGrid(data=[0, 100, -1, 0])
            floor.header.frame_id = "map"
            floor.info.width = floor.info.height = 2
            floor.info.resolution = 1.0
            player.node.create_publisher(OccupancyGrid, f"{robot}/map", LATCHED).publish(floor)
            expect(page.locator("#plot image")).to_have_count(1)
            page.locator("article .evidence button").first.click()
            expect(page.locator("#caption")).to_contain_text(f"{robot}/image")
            page.keyboard.press("Escape")

            client.reset()
            expect(card).to_have_class(re.compile("earlier"))
            expect(page.locator("#marks .pin")).to_have_count(0)
            expect(page.locator("#latest")).to_be_hidden()
            player.play(rate=16)
            expect(page.locator("#latest")).to_be_visible()
            expect(page.locator("#marks .pin, #plot .marker")).to_have_count(0)

            node.send_signal(signal.SIGSTOP)
            page.locator("#question").fill("Are you there?")
            page.keyboard.press("Enter")
            node.kill()
            looking = {"max_tokens": 2, "region_index": tiny_model("owlvit")}
            with node_process(parameters | looking, robot):
                expect(page.locator("article").first).to_have_attribute(
                    "data-status", re.compile("failed|not_ready")
                )
                # The dead node's last report may still be on its way, so ask the new one itself.
                with Client(name) as fresh:
                    assert any(
                        fresh.query("Well?").status != Status.NOT_READY or time.sleep(0.2)
                        for _ in range(400)
                    )
                expect(page.locator("#ask")).to_be_enabled()
                ask(page, "And now?")
                page.locator("#watch").fill("open door")
                page.keyboard.press("Enter")
                expect(page.locator("#watches li")).to_contain_text("open door")
                page.reload()
                expect(page.locator("#watches li")).to_contain_text("open door")
            expect(phase).to_have_text("Node away")
            expect(page.locator("#notice")).to_contain_text(f"Found no node {name}")
            expect(page.locator("#ask")).to_be_disabled()
            with node_process(parameters | {"autostart": False}, robot):
                expect(page.locator("#notice")).to_contain_text("not configured")
        expect(phase).to_have_text("Console offline")
