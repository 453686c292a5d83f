"""Play a recording to the real node in real time, and ask it a question at a steady pace.

./dev run python scripts/measure_live_mission.py BAG --questions FILE [--every SECONDS]
"""

import argparse
import itertools
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from frameblend_ros.cli.options import ASKING, add_settings, settings_from
from frameblend_ros.evaluation.question_file import read_questions
from frameblend_ros.evaluation.summary import percentiles
from frameblend_ros.questions.planner import plan_of
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.records import Status
from frameblend_ros.ros.client import Client
from frameblend_ros.ros.player import Player
from frameblend_ros.ros.sandbox import node_process, private_graph

NAMESPACE = f"/live_{os.getpid()}"


def measure(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    cases = itertools.cycle(read_questions(arguments.questions))
    times = defaultdict(list)
    launched = time.monotonic()
    with (
        ThreadPoolExecutor(1) as pool,  # outermost, so that an error closes the player first
        open_recording(arguments.recording, settings) as recording,
        node_process(asdict(settings) | {"image_topic": "image"}, NAMESPACE) as node,
        closing(Player(recording, f"{NAMESPACE}/image", f"{NAMESPACE}/pose")) as player,
        Client(f"{NAMESPACE}/frameblend") as client,
    ):
        player.wait_for_subscriber(give_up=lambda: node.poll() is not None)
        print(f"ready after {time.monotonic() - launched:.1f} s")
        playing = pool.submit(player.play)
        while wait([playing], arguments.every).not_done:
            question = next(cases).question
            answer = client.query(question)
            if answer.status != Status.OK:
                print(f"{answer.status.name}: {answer.message}")
                continue
            for name in ("queue_ms", "ttft_ms", "total_ms"):
                times[name].append(getattr(answer.latency, name))
            # A question about the present waits for the frame that is being encoded.
            about = "present" if plan_of(question.text).present else "past"
            times[f"queue_ms about the {about}"].append(answer.latency.queue_ms)
        playing.result()
        client.wait_until_caught_up()
        for part, status in client.health().items():
            print(part, {entry.key: entry.value for entry in status.values})
        print(f"process: {psutil.Process(node.pid).memory_info().rss / 2**30:.2f} GiB")
    for name, values in times.items():
        figures = percentiles(values)
        print(name, {key: round(value) for key, value in figures.items()}, f"of {len(values)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording", type=Path)
    parser.add_argument("--questions", type=Path, required=True)
    parser.add_argument("--every", type=float, default=60, help="Seconds between questions")
    add_settings(parser, ASKING)
    arguments = parser.parse_args()
    with TemporaryDirectory() as ros_home:
        os.environ.update(private_graph(Path(ros_home)))
        measure(arguments)


if __name__ == "__main__":
    main()
