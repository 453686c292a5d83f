"""`frameblend watch`: prints the alerts that a node would have raised over a recording."""

import argparse
from functools import partial
from pathlib import Path

from frameblend_ros.cli.opening import engine_that_watched
from frameblend_ros.cli.options import LOOKING, add_json, add_settings
from frameblend_ros.cli.printing import print_alert
from frameblend_ros.store.folders import is_mission


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="A bag, a video file or a saved mission")
    parser.add_argument("things", nargs="+", metavar="thing", help="Each in its own quotes")
    add_json(parser)
    add_settings(parser, LOOKING)


def run(arguments: argparse.Namespace) -> int:
    show = partial(print_alert, as_json=arguments.json)
    with engine_that_watched(
        arguments.recording, arguments, show, watch=arguments.things
    ) as engine:
        for alert in engine.past_alerts() if is_mission(arguments.recording) else ():
            show(alert)
    return 0
