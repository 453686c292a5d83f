"""Opens a bag or a video file."""

from pathlib import Path

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.bag import Bag, is_bag
from frameblend_ros.recordings.source import Recording
from frameblend_ros.recordings.video import Video
from frameblend_ros.settings import Settings


def open_recording(path: Path, settings: Settings) -> Recording:
    """Return a recording with at least one usable picture. Use it as a context manager."""
    try:
        path.stat()
        recording = Bag(path, settings) if is_bag(path) else Video(path, settings)
    except OSError as error:
        raise UserError(f"Cannot open the recording {path}: {error.strerror}.") from error
    try:
        recording.check()
    except BaseException:
        recording.close()
        raise
    return recording
