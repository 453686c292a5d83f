"""`frameblend demo`: starts the real node, plays a mission to it over DDS, and asks about it."""

import argparse
import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from frameblend_ros.cli.console import add_page_arguments, node_console
from frameblend_ros.cli.demo_mission import (
    ABSENT,
    PRESENT,
    SCENES,
    WATCHED,
    is_right,
    write_mission,
)
from frameblend_ros.cli.options import (
    ASKING,
    NODE,
    OPERATOR,
    add_json,
    add_rate,
    add_settings,
    settings_from,
)
from frameblend_ros.cli.printing import print_alert, print_answer
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Alert, Answer, Question, Status, Verdict

log = logging.getLogger(__name__)
_ANY_RECORDING = ("What have you seen?", "What is in front of you now?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", nargs="?", type=Path, help="A bag or a video file (default: four photos)")
    add("questions", nargs="*", metavar="question", help="About that recording")
    add("--console", action="store_true", help="Show it all in the console, and stay up")
    add_json(parser)
    add_rate(parser)
    add_page_arguments(parser)
    add_settings(parser, ASKING | OPERATOR | NODE)


def run(arguments: argparse.Namespace) -> int:
    """Return 1 if a question got no answer, or one about the photos got a wrong one."""
    settings = settings_from(arguments)
    texts = [PRESENT, ABSENT, *(scene.question for scene in SCENES)]
    if not (
        arguments.recording
        or settings.watch
        or "none" in (settings.scene_index, settings.region_index)
    ):
        settings = settings.updated({"watch": WATCHED})
    if arguments.recording:
        texts = arguments.questions or list(_ANY_RECORDING)
    questions = [Question(text).checked() for text in texts]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the node stops too
    with TemporaryDirectory(prefix="frameblend-demo-") as scratch:
        path = arguments.recording or write_mission(Path(scratch, "bag"))
        with (
            open_recording(path, settings) as recording,
            node_that_watched(recording, arguments, Path(scratch)) as (ask, alerts),
        ):
            for alert in alerts:
                print_alert(alert, arguments.json)
            answers = [_printed(ask(question), arguments.json) for question in questions]
            if arguments.console:
                log.info("Ask your own questions in the console. Ctrl-C ends the demo.")
                signal.pause()
    if arguments.recording:
        return 0 if all(answer.status == Status.OK for answer in answers) else 1
    found, absent, *described = answers
    checks = {
        f"{PRESENT} Expected: seen.": found.verdict is Verdict.SEEN,
        f"{ABSENT} Expected: not seen.": absent.verdict is Verdict.NOT_SEEN,
        f"Watching {WATCHED}. Expected: an alert.": bool(alerts) or settings.watch != WATCHED,
    }
    for scene, answer in zip(SCENES, described, strict=True):
        checks[f"{scene.question} Expected: {scene.accept[0]}."] = is_right(scene, answer)
    for wrong in (name for name, right in checks.items() if not right):
        log.error("Wrong: %s", wrong)
    log.info("%d of %d results are right.", sum(checks.values()), len(checks))
    return 0 if all(checks.values()) else 1


@contextmanager
def node_that_watched(
    recording: Recording, arguments: argparse.Namespace, ros_home: Path
) -> Iterator[tuple[Callable[[Question], Answer], list[Alert]]]:
    """Start a node, play the recording to it, and yield a way to ask it, and its alerts."""
    from frameblend_ros.ros.client import Client  # --help needs no ROS
    from frameblend_ros.ros.player import Player
    from frameblend_ros.ros.sandbox import node_process, private_graph

    os.environ.update(private_graph(ros_home))
    namespace = f"/demo_{os.getpid()}"
    images = ",".join(f"{namespace}/{camera.image.strip('/')}" for camera in recording.cameras)
    by_tf = recording.has_moving_tf and not recording.settings.pose_topic
    parameters = asdict(recording.settings) | {
        "image_topic": images,
        "depth_topic": "",
        "tf_topic": "/tf",
        "pose_topic": "pose" if recording.pose_topic and not by_tf else "",
        "autostart": True,
        "stale_after": 3600,  # the recording's end is no camera fault
    }
    with (
        node_process(parameters, namespace) as node,
        closing(Player(recording, images, f"{namespace}/pose")) as player,
        Client(f"{namespace}/frameblend", patience=30) as client,
        ExitStack() as stack,
    ):
        ask: Callable[[Question], Answer] = client.query
        if arguments.console:
            ask = stack.enter_context(node_console(client.node_name, arguments)).answer
        client.follow_alerts()
        player.wait_for_subscriber(give_up=lambda: node.poll() is not None)
        if node.poll() is not None:
            raise UserError("The node did not start. Its reason is above.")
        log.info("Playing %.0f s of camera to the node.", recording.duration)
        player.play(arguments.rate)
        client.wait_until_caught_up()
        yield ask, list(client.alerts)


def _printed(answer: Answer, as_json: bool) -> Answer:
    print_answer(answer, as_json)
    return answer
