"""Where missions live, and how one makes way for the next."""

import fcntl
import os
import secrets
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from frameblend_ros.errors import UserError
from frameblend_ros.records import MISSION_DATABASE

EARLIER = "earlier"
DAMAGED = "damaged"  # holds the original of a database that could be read only in part
# Each kind of record, with the settings that name the models it came from.
KINDS: dict[str, tuple[str, ...]] = {
    "pictures": (),
    "depths": (),
    "scenes": ("scene_index",),
    "codes": ("region_index",),
    "regions": ("region_index",),
    "embeddings": ("model",),
    "keys": ("model",),
    "snapshots": ("model", "memory"),
    "alerts": (),
    "sources": (),
    "frames": (),
}


def home() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser().absolute() / "frameblend"


def new_folder() -> Path:
    return home() / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}"


def node_folder(full_name: str) -> Path:
    """A ROS name holds no dot, so two nodes never share one."""
    return home() / "nodes" / full_name.strip("/").replace("/", ".")


def is_mission(folder: Path) -> bool:
    return os.path.isfile(folder / MISSION_DATABASE)  # noqa: PTH113 - it never raises


def kind_of(shelf_name: str) -> str:
    return shelf_name.partition(".")[0]


def shelf_folders(folder: Path) -> list[Path]:
    """The folder may hold the user's own things too."""
    logs = folder.glob(f"*/{'[0-9]' * 6}.log")
    return sorted({log.parent for log in logs if kind_of(log.parent.name) in KINDS})


def earlier_missions(folder: Path) -> list[Path]:
    """Oldest first."""
    found = [path for path in (folder / EARLIER).glob("*") if path.name.isdigit()]
    return sorted(filter(is_mission, found), key=lambda path: int(path.name))


def lock(folder: Path) -> int:
    """Return a descriptor to close."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    held = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(held)
        raise UserError(
            "another process is writing it. Ask that node, or choose another mission_dir."
        ) from None
    return held


def set_aside(folder: Path) -> None:
    """Move a mission, whose lock the caller holds, to a folder of its own under `earlier`."""
    if not is_mission(folder):
        return
    last = earlier_missions(folder)[-1:]
    target = folder / EARLIER / f"{int(last[0].name) + 1 if last else 1:03d}"
    target.parent.mkdir(0o700, exist_ok=True)
    target.mkdir(0o700, exist_ok=True)
    # The marker moves last, so that a move that was cut short is finished by the next.
    names = (DAMAGED, "snapshot.safetensors", *(MISSION_DATABASE + e for e in ("-wal", "-shm", "")))
    for path in (*shelf_folders(folder), *(folder / name for name in names)):
        with suppress(FileNotFoundError):
            path.rename(target / path.name)
