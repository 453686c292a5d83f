"""Opens what the user named: a recording to watch, or a saved mission to resume."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from frameblend_ros.cli.options import (
    SAMPLING,
    SAVING,
    TOPICS,
    given_settings,
    refuse_flags,
    settings_from,
)
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.bag import Bag
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.recordings.progress import frames_with_progress
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Alert
from frameblend_ros.service.local import LocalSource
from frameblend_ros.service.source import Source
from frameblend_ros.settings import Settings
from frameblend_ros.store.folders import is_mission

if TYPE_CHECKING:
    from frameblend_ros.engine import Engine


@contextmanager
def recording_or_mission(
    path: Path, arguments: argparse.Namespace, **fixed: object
) -> Iterator[tuple[Recording | None, Settings]]:
    """A saved mission yields no recording, and settings that name its folder."""
    settings = settings_from(arguments).updated(fixed)
    if is_mission(path):
        refuse_flags(
            arguments, SAMPLING | TOPICS | SAVING | {"allow_forget"}, "this is a saved mission"
        )
        yield None, settings.updated({"mission_dir": path.absolute()})
        return
    with open_recording(path, settings) as recording:
        if not isinstance(recording, Bag):
            refuse_flags(arguments, TOPICS, "only a bag has topics")
        yield recording, settings


@contextmanager
def engine_that_watched(
    path: Path,
    arguments: argparse.Namespace,
    on_alert: Callable[[Alert], None] = lambda _: None,
    **fixed: object,
) -> Iterator["Engine"]:
    with recording_or_mission(path, arguments, **fixed) as (recording, settings):
        from frameblend_ros.engine import Engine  # loads torch, so only once the input is checked

        signature = recording.signature if recording else ""
        with Engine(settings, read_only=recording is None, recording=signature) as engine:
            for frame in frames_with_progress(recording) if recording else ():
                for alert in engine.observe(frame):
                    on_alert(alert)
            yield engine


@contextmanager
def opened_source(path: Path | None, arguments: argparse.Namespace) -> Iterator[Source]:
    """The recording or the mission at `path`, or else the node that `--node` names."""
    if path and arguments.node:
        raise UserError("Give a recording or --node, not both.")
    if path:
        if is_mission(path):
            refuse_flags(arguments, frozenset({"watch"}), "a saved mission gets no new frames")
        with (
            recording_or_mission(path, arguments) as (recording, settings),
            closing(LocalSource(path.resolve().name, recording, settings)) as local,
        ):
            yield local
        return
    refuse_settings(arguments)
    from frameblend_ros.ros.live import LiveSource  # a recording needs no ROS

    with closing(LiveSource(arguments.node or "frameblend")) as live:
        yield live


def refuse_settings(arguments: argparse.Namespace) -> None:
    if given := given_settings(arguments):
        raise UserError(f"A node has its own settings: {', '.join(given)} needs a recording.")
