"""`frameblend forget`: erases a span of a saved mission, or of a running node's, for good."""

import argparse
from contextlib import closing
from pathlib import Path

from frameblend_ros.cli.options import add_bounds
from frameblend_ros.errors import UserError
from frameblend_ros.mission.erasing import erase, frames_to_forget
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.questions.phrasing import counted
from frameblend_ros.records import Erasure
from frameblend_ros.store.folders import earlier_missions, is_mission
from frameblend_ros.store.journal import Journal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("mission", nargs="?", type=Path, help="A saved mission's folder")
    target.add_argument("--node", metavar="NAME", help="A node that was started with allow_forget")
    add_bounds(parser, "Erase")


def run(arguments: argparse.Namespace) -> int:
    span = Erasure(arguments.since, arguments.until).checked()
    if arguments.node:
        from frameblend_ros.ros.client import Client  # a folder needs no ROS

        with Client(arguments.node) as client:
            frames = client.forget(span.since, span.until)
    else:
        frames = _forget(arguments.mission, span)
    print(f"Forgot {counted(frames, 'frame')}.")
    if arguments.mission and (earlier := earlier_missions(arguments.mission)):
        print(f"The missions in {earlier[0].parent} have their own times, and are unchanged.")
    return 0


def _forget(folder: Path, span: Erasure) -> int:
    if not is_mission(folder):
        raise UserError(f"{folder} is not a saved mission.")
    with closing(Journal(folder)) as journal:
        timeline = Timeline(journal)
        before = timeline.sampled
        erase(timeline, frames_to_forget(timeline, span), damaged_too=True)
        return before - timeline.sampled
