"""Opens a bag, a video file, or a folder of pictures or of video segments."""

from pathlib import Path

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.bag import Bag
from frameblend_ros.recordings.files import BAG_FILE, PICTURES, VIDEOS, bag_files, files_in
from frameblend_ros.recordings.source import Recording
from frameblend_ros.recordings.stills import Stills
from frameblend_ros.recordings.video import Video
from frameblend_ros.settings import Settings


def open_recording(path: Path, settings: Settings) -> Recording:
    """Return a recording with at least one usable picture. Use it as a context manager."""
    try:
        path.stat()
        folder = path.parent if path.name == "metadata.yaml" else path
        recording = _folder(folder, settings) if folder.is_dir() else _file(path, settings)
    except OSError as error:
        raise UserError(f"Cannot open the recording {path}: {error.strerror}.") from error
    try:
        recording.check()
    except BaseException:
        recording.close()
        raise
    return recording


def _file(path: Path, settings: Settings) -> Recording:
    if BAG_FILE.fullmatch(path.name):
        return Bag(path, [path], settings)
    return (Stills if path.suffix.lower() in PICTURES else Video)(path, [path], settings)


def _folder(folder: Path, settings: Settings) -> Recording:
    if files := bag_files(folder):
        return Bag(folder, files, settings)
    if inner := sorted(file.parent for file in folder.glob("*/metadata.yaml")):
        raise UserError(f"{folder} holds no .mcap, .db3 or .bag file. Did you mean {inner[0]}?")
    videos, pictures = (files_in(folder, suffixes) for suffixes in (VIDEOS, PICTURES))
    if videos and len(pictures) > len(videos):  # fewer are taken for the videos' covers
        raise UserError(f"{folder} holds both videos and pictures. Move one kind, or name a file.")
    if not (videos or pictures):
        raise UserError(f"{folder} holds no .mcap, .db3 or .bag file, and no videos or pictures.")
    return Video(folder, videos, settings) if videos else Stills(folder, pictures, settings)
