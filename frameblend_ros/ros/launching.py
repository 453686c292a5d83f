"""What a node is started with. `ros2 launch` imports this, outside the venv that has torch."""

import os
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

from frameblend_ros.errors import UserError
from frameblend_ros.store import folders

# A launch sets this once, so that a respawned node does not start a `new` mission again.
LAUNCH_VARIABLE = "FRAMEBLEND_LAUNCH"
STOP_SECONDS = 60  # the most that a stopping node spends on the frames that were waiting


def mission_dir_for(node_name: str, given: str) -> str:
    """A node has one folder, unless it is given another. `new` sets aside what that holds."""
    if given not in ("", "new"):
        return given
    folder = folders.node_folder(node_name)
    if given == "new":
        launch = os.environ.get(LAUNCH_VARIABLE) or secrets.token_hex()
        try:
            with ExitStack() as stack:
                stack.callback(os.close, folders.lock(folder))
                note = folder / "launch"
                if not note.exists() or note.read_bytes() != launch.encode():
                    folders.set_aside(folder)
                    note.write_text(launch)
        except (OSError, UserError) as error:
            raise UserError(f"Cannot start a new mission in {folder}: {error}") from error
    return str(folder)


def write_overrides(values: Mapping[str, object], folder: Path) -> Path:
    """Write a parameter file that overrides the files before it.

    Under one node name, rcl keeps an earlier value of another type: a file's `fps: 1` would beat
    `fps:=0.5`. So these values go under a wildcard that other files do not use.
    """
    with NamedTemporaryFile("w", dir=folder, suffix=".yaml", delete=False) as file:
        yaml.safe_dump({"/**/*": {"ros__parameters": dict(values)}}, file)
    return Path(file.name)
