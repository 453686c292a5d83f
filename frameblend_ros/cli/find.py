"""`frameblend find`: lists the sightings of things, in a recording, a saved mission or a node."""

import argparse
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from frameblend_ros.cli.opening import engine_that_watched, refuse_settings
from frameblend_ros.cli.options import (
    LOOKING,
    add_bounds,
    add_json,
    add_settings,
)
from frameblend_ros.cli.printing import print_finding
from frameblend_ros.errors import UserError
from frameblend_ros.records import Lookup, Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (RECORDING | --node NAME) THING [THING ...] [options]"
    add = parser.add_argument
    add("names", nargs="+", metavar="THING", help="Each in its own quotes, after the recording")
    add("--node", metavar="NAME", help="Ask this running node, in place of a recording")
    add("--limit", type=int, default=0, metavar="N", help="Only the newest N sightings of each")
    add_bounds(parser)
    add_json(parser)
    add_settings(parser, LOOKING)


def run(arguments: argparse.Namespace) -> int:
    """Return 1 if a thing could not be looked for. Not finding it is no failure."""
    things = arguments.names if arguments.node else arguments.names[1:]
    if not things:
        raise UserError("Name a recording and then a thing to find, or give --node.")
    bounds = (arguments.since, arguments.until, arguments.limit)
    if fault := next(filter(None, (Lookup(thing, *bounds).fault() for thing in things)), ""):
        raise UserError(fault)
    all_ok = True
    with _memory(arguments) as memory:
        for thing in things:
            finding = memory.find(thing, *bounds)
            print_finding(finding, arguments.json)
            all_ok &= finding.status == Status.OK
    return 0 if all_ok else 1


def _memory(arguments: argparse.Namespace) -> AbstractContextManager[Any]:
    if not arguments.node:
        return engine_that_watched(Path(arguments.names[0]), arguments, watch="")
    refuse_settings(arguments)
    from frameblend_ros.ros.client import Client  # a recording needs no ROS

    return Client(arguments.node)
