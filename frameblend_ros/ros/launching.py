"""What a node is started with. `ros2 launch` imports this, outside the venv that has torch."""

import difflib
import os
import secrets
import traceback
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml

from frameblend_ros.errors import UserError
from frameblend_ros.settings import Settings
from frameblend_ros.store import folders

# A launch sets this once, so that a respawned node does not start a `new` mission again.
LAUNCH_VARIABLE = "FRAMEBLEND_LAUNCH"
INHERITED = ("namespace", "use_sim_time")  # from a parent launch file, as is the custom
STOP_SECONDS = 60  # the most that a stopping node spends on the frames that were waiting
SETTINGS = {spec.name: spec.metadata["description"] for spec in fields(Settings)}
ARGUMENTS = {
    "config": "Parameter files, with commas between: paths, or names in the package's config",
    "namespace": "The node's namespace",
    "use_sim_time": "true to stamp messages from /clock",
    **SETTINGS,
}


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


def own_arguments(context: Any, known: Collection[str]) -> dict[str, str]:
    """Those given to this launch file, and not its parents'. Launch keeps them all in one table.

    Only the call stack shows which include action is being visited, and so what it passed.
    """
    from launch.actions import IncludeLaunchDescription
    from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

    visited = (frame.f_locals.get("entity") for frame, _ in traceback.walk_stack(None))
    include = next((one for one in visited if isinstance(one, IncludeLaunchDescription)), None)
    values = context.launch_configurations
    names = [name for name in known if name in values]
    if include is not None:
        spelt = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
        names = [perform_substitutions(context, parts) for parts in spelt]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else "--show-args lists them."
            raise RuntimeError(f"There is no launch argument named {name}. {hint}")
    return {name: values[name] for name in (*INHERITED, *names) if values.get(name)}


def write_overrides(values: Mapping[str, object], folder: Path) -> Path:
    """Write a parameter file that overrides the files before it.

    Under one node name, rcl keeps an earlier value of another type: a file's `fps: 1` would beat
    `fps:=0.5`. So these values go under a wildcard that other files do not use.
    """
    with NamedTemporaryFile("w", dir=folder, suffix=".yaml", delete=False) as file:
        yaml.safe_dump({"/**/*": {"ros__parameters": dict(values)}}, file)
    return Path(file.name)
