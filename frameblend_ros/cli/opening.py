"""Opens what the user named: a recording to watch, or a saved mission to resume."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.recordings.progress import frames_with_progress
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings
from frameblend_ros.store.folders import is_mission

if TYPE_CHECKING:
    from frameblend_ros.engine import Engine


@contextmanager
def recording_or_mission(
    path: Path, settings: Settings
) -> Iterator[tuple[Recording | None, Settings]]:
    """A saved mission yields no recording, and settings that name its folder."""
    if is_mission(path):
        yield None, settings.updated({"mission_dir": path.absolute()})
        return
    with open_recording(path, settings) as recording:
        yield recording, settings


@contextmanager
def engine_that_watched(path: Path, settings: Settings) -> Iterator["Engine"]:
    with recording_or_mission(path, settings) as (recording, settings):
        from frameblend_ros.engine import Engine  # loads torch, so only once the input is checked

        with Engine(
            settings, recording is None, recording=recording.signature if recording else ""
        ) as engine:
            for frame in frames_with_progress(recording) if recording else ():
                engine.observe(frame)
            yield engine
