"""What a node is started with. `ros2 launch` imports this, outside the venv that has torch."""

import os
import secrets
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

# A launch sets this once, so that a respawned node finds its mission again.
NEW_MISSION_VARIABLE = "FRAMEBLEND_NEW_MISSION_DIR"
STOP_SECONDS = 60  # the most that a stopping node spends on the frames that were waiting


def new_mission_dir() -> str:
    """Name a folder under ROS_HOME. The engine creates it."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser().absolute()
    return str(home / "frameblend" / f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}")


def default_mission_dir() -> str:
    return os.environ.get(NEW_MISSION_VARIABLE) or new_mission_dir()


def write_overrides(values: Mapping[str, object], folder: Path) -> Path:
    """Write a parameter file that overrides the files before it.

    Under one node name, rcl keeps an earlier value of another type: a file's `fps: 1` would beat
    `fps:=0.5`. So these values go under a wildcard that other files do not use.
    """
    with NamedTemporaryFile("w", dir=folder, suffix=".yaml", delete=False) as file:
        yaml.safe_dump({"/**/*": {"ros__parameters": dict(values)}}, file)
    return Path(file.name)
