"""`frameblend console`: serves the operator's page, for a running node or a recording."""

import argparse
import os
import signal
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from frameblend_ros.cli.opening import opened_source
from frameblend_ros.cli.options import ASKING, OPERATOR, add_settings
from frameblend_ros.console.access import TOKEN_VARIABLE, Access
from frameblend_ros.console.desk import Desk
from frameblend_ros.console.server import serving
from frameblend_ros.service.local import LocalSource
from frameblend_ros.service.source import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", nargs="?", type=Path, help="A bag, a video file or a saved mission")
    add("--node", help="With no recording, the node to attach to (default: frameblend)")
    add_page_arguments(parser)
    add_settings(parser, ASKING | OPERATOR)


def add_page_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("console").add_argument
    add("--port", type=int, default=8642, metavar="N", help="0 takes a free one (default: 8642)")
    add(
        "--listen",
        default="127.0.0.1",
        metavar="ADDRESS",
        help=f"Any but loopback needs a token in {TOKEN_VARIABLE} (default: 127.0.0.1)",
    )
    add("--no-browser", action="store_true", help="Only print the page's address")


def run(arguments: argparse.Namespace) -> int:
    # Both must close the journal, and a shell starts background jobs with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with (
        closing(_access(arguments)) as access,
        opened_source(arguments.recording, arguments) as source,
        _page(source, access, arguments),
    ):
        while True:
            if isinstance(source, LocalSource):
                source.raise_any_error()
            time.sleep(0.1)


@contextmanager
def node_console(node_name: str, arguments: argparse.Namespace) -> Iterator[Desk]:
    from frameblend_ros.ros.live import LiveSource  # a recording needs no ROS

    with (
        closing(_access(arguments)) as access,
        closing(LiveSource(node_name)) as source,
        _page(source, access, arguments) as desk,
    ):
        yield desk


def _access(arguments: argparse.Namespace) -> Access:
    return Access(arguments.listen, arguments.port, os.environ.get(TOKEN_VARIABLE, ""))


@contextmanager
def _page(source: Source, access: Access, arguments: argparse.Namespace) -> Iterator[Desk]:
    with closing(Desk(source)) as desk, serving(desk, access):
        print(f"The console is at {access.url} until Ctrl-C.", file=sys.stderr, flush=True)
        # With no desktop, webbrowser would take over the terminal. And `ps` would show a token.
        desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if desktop and sys.stderr.isatty() and not (arguments.no_browser or access.token):
            webbrowser.open(access.url)
        yield desk
