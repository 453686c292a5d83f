"""Opens what the user named: a recording to watch, or a saved mission to resume."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.recordings.progress import frames_with_progress
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import MISSION_DATABASE
from frameblend_ros.settings import Settings

if TYPE_CHECKING:
    from frameblend_ros.engine import Engine


@contextmanager
def recording_or_mission(
    path: Path, settings: Settings
) -> Iterator[tuple[Recording | None, Settings]]:
    """A saved mission yields no recording, and settings that name its folder."""
    if _is_mission(path):
        yield None, settings.updated({"mission_dir": path.absolute()})
        return
    if settings.mission_dir and _is_mission(Path(settings.mission_dir).expanduser()):
        raise UserError(
            f"{settings.mission_dir} already holds a mission, and this recording would be added "
            "to it. Give --mission-dir a new folder, or none."
        )
    with open_recording(path, settings) as recording:
        yield recording, settings


@contextmanager
def engine_that_watched(path: Path, settings: Settings) -> Iterator["Engine"]:
    with recording_or_mission(path, settings) as (recording, settings):
        from frameblend_ros.engine import Engine  # loads torch, so only once the input is checked

        with Engine(settings, read_only=recording is None) as engine:
            for frame in frames_with_progress(recording) if recording else ():
                engine.observe(frame)
            yield engine


def _is_mission(folder: Path) -> bool:
    return (folder / MISSION_DATABASE).is_file()
