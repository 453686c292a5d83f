"""Finds the files that make up one recording, and their order."""

import re
from pathlib import Path

from frameblend_ros.errors import UserError

BAG_FILE = re.compile(r"([^.].*?)\.(?:mcap|db3|bag)(?:\.zstd|\.active)?")
PICTURES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".h264", ".h265", ".mpg")
_DATE = r"\d{4}[-_]\d\d[-_]\d\d-\d\d[-_]\d\d[-_]\d\d"
# rosbag2 has put a split's number last, and later first. ROS 1 dates each split anew.
_SPLITS = (
    re.compile(rf"(?P<split>\d+)_(?P<bag>.*)_{_DATE}"),
    re.compile(rf"(?P<bag>.*?)_?(?:{_DATE})?_(?P<split>\d+)"),
    re.compile(r"(?P<bag>.*)(?P<split>)"),
)


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In the order that a person would count them: 9 comes before 10."""

    def order(file: Path) -> list:
        parts = re.split(r"(\d+)", file.stem.casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)]

    visible = (file for file in sorted(folder.iterdir()) if not file.name.startswith("."))
    return sorted((f for f in visible if f.suffix.lower() in suffixes and f.is_file()), key=order)


def bag_files(folder: Path) -> list[Path]:
    """Return the splits of the one bag in this folder, in order."""
    stems: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        if file.is_file() and (name := BAG_FILE.fullmatch(file.name)):
            # Playing a compressed bag leaves a plain copy beside it.
            stems.setdefault(name[1], file)
    names = [next(filter(None, (form.fullmatch(stem) for form in _SPLITS))) for stem in stems]
    splits = {int(name["split"] or -1): stems[name.string] for name in names}
    if len(splits) < len(names) or len({name["bag"] for name in names}) > 1:
        bags = {name["bag"] for name in names}
        listed = ", ".join(sorted(bags if len(bags) > 1 else stems))
        raise UserError(f"{folder} holds several bags ({listed}). Name one file.")
    return [splits[number] for number in sorted(splits)]
