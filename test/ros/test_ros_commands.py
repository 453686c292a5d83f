"""`frameblend play`, `query` and `demo`, as a user runs them."""

import json
import os
import pty
import subprocess
import sys

import pytest
from ament_index_python import get_package_prefix
from geometry_msgs.msg import PoseStamped

from frameblend_ros.cli.demo_mission import SCENES, write_mission


def frameblend(*arguments, stdout=subprocess.PIPE):
    executable = f"{get_package_prefix('frameblend_ros')}/bin/frameblend"
    command = [sys.executable, executable, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=1200)


def test_play_then_query_prints_when_and_where(node, tmp_path):
    topics = ["--topic", f"{node.namespace}/image", "--poses-to", f"{node.namespace}/pose"]
    node.followed_publisher(PoseStamped, "pose")  # earlier tests may have left other types
    node.camera()
    played = frameblend("play", write_mission(tmp_path / "bag"), "--rate", 8, *topics)
    assert played.returncode == 0, played.stderr
    asked = frameblend("query", "--node", node.name, "--json", "--since", 3, "What?", "Where?")
    answers = [json.loads(line) for line in asked.stdout.splitlines()]
    assert [(answer["question"], answer["frames"]) for answer in answers] == [
        ("What?", 8),
        ("Where?", 8),
    ]
    for seen in answers[0]["evidence"]:
        assert seen["t"] >= 2
        assert seen["pose"]["x"] == pytest.approx(seen["t"] / 2, abs=0.25)


def test_query_streams_to_a_terminal_the_text_that_it_prints_to_a_pipe(node, camera):
    # A stale camera adds a line, so it must not go stale between the two questions.
    node.wait(lambda: node.query().camera_stale)
    screen, terminal = pty.openpty()
    frameblend("query", "--node", node.name, "What?", stdout=terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    piped = frameblend("query", "--node", node.name, "What?").stdout
    assert piped.startswith("Q: What?\nA: ")
    assert shown.split()[:6] == piped.split()[:6]
    assert "latency" in shown


def test_query_exits_1_without_an_answer(node):
    asked = frameblend("query", "--node", node.name, "What?")
    assert asked.returncode == 1
    assert "NO_FRAMES" in asked.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["query", "--node", "/nobody", "--wait", 0.1, "What?"], "Found no node /nobody"),
        (["query", "--node", "no body", "What?"], "not a valid ROS name"),
        (["query", ""], "empty"),
        (["play", "missing.mp4"], "missing.mp4"),
        (["play", "missing.mp4", "--rate", 0], "above zero"),
        (["demo", "missing.mp4"], "missing.mp4"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(arguments, words):
    result = frameblend(*arguments)
    assert result.returncode == 2
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_the_demo_fails_when_the_answers_are_wrong(tiny_flags):
    result = frameblend("demo", "--rate", 16, "--json", "--max-tokens", 2, *tiny_flags)
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [answer["status"] for answer in answers] == ["ok"] * (len(SCENES) + 2), result.stderr
    assert result.returncode == 1
    assert "Wrong: What animal" in result.stderr


@pytest.mark.real_model
def test_where_the_dog_was_seen_on_the_tour(test_data, tmp_path):
    maker = test_data.parent / "tools" / "make_mission.py"
    if not maker.exists():
        pytest.skip("the test data comes without its mission maker")
    tour = tmp_path / "tour"
    subprocess.run([sys.executable, maker, test_data / "tour.json", tour], check=True)
    cases = map(json.loads, (tour / "questions.jsonl").read_text().splitlines())
    [[start, end]] = next(c["evidence"] for c in cases if c["question"] == "Did you see a dog?")
    # One frame a scene keeps this short.
    flags = ["--json", "--fps", 0.125, "--rate", 20, "--frame-queue", 32, "--max-tokens", 16]
    result = frameblend("demo", tour / "bag", "Where did you see the dog?", *flags)
    assert result.returncode == 0, result.stderr
    assert start / 2 <= json.loads(result.stdout)["evidence"][0]["pose"]["x"] < end / 2  # 0.5 m/s
