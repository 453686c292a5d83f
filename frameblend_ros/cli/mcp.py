"""`frameblend mcp`: serves a node or a recording to an agent, on standard input and output."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from frameblend_ros.cli.opening import opened_source
from frameblend_ros.cli.options import ASKING, add_settings
from frameblend_ros.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", nargs="?", type=Path, help="A bag, a video file or a saved mission")
    add("--node", metavar="NAME", help="With no recording, the node to serve (default: frameblend)")
    add_settings(parser, ASKING)


def run(arguments: argparse.Namespace) -> int:
    if not find_spec("mcp"):
        raise UserError('This needs the Model Context Protocol\'s SDK: pip install "mcp>=2".')
    from frameblend_ros.agent.server import server_for

    with opened_source(arguments.recording, arguments) as source:
        server_for(source).run("stdio")
    return 0
