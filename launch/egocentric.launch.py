"""Starts the node. Each setting is an argument, such as image_topic:=/camera/image_raw."""

import secrets
from pathlib import Path

from launch.actions import DeclareLaunchArgument, EmitEvent, GroupAction, OpaqueFunction
from launch.events import matches_action
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import launch_config
from launch_ros.actions import Node

from frameblend_ros.ros.launching import (
    ARGUMENTS,
    LAUNCH_VARIABLE,
    SETTINGS,
    STOP_SECONDS,
    own_arguments,
    write_overrides,
)
from launch import LaunchContext, LaunchDescription

CONFIG = Path(__file__).parent.parent / "config"
FINAL_EXIT_CODES = (0, 2)  # told to stop; refused to start


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    # In a group, so that the empty defaults do not leak into a parent launch file.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start_node)])])


def start_node(context: LaunchContext) -> list[Node]:
    given = own_arguments(context, ARGUMENTS)
    overrides = {name: given[name] for name in SETTINGS if name in given}
    if "use_sim_time" in given:
        overrides["use_sim_time"] = given["use_sim_time"].lower() == "true"
    files = [find_config(name) for name in given.get("config", "egocentric").split(",")]
    if overrides:
        files.append(write_overrides(overrides, Path(launch_config.log_dir)))
    node = Node(
        package="frameblend_ros",
        executable="frameblend_node",
        name="frameblend",
        namespace=given.get("namespace"),
        parameters=files,
        additional_env={LAUNCH_VARIABLE: secrets.token_hex()},
        output="screen",
        sigterm_timeout=str(STOP_SECONDS),
        respawn=True,
        respawn_delay=2.0,
        on_exit=respawn_only_after_a_crash,
    )
    return [node]


def find_config(name: str) -> Path:
    # launch_ros would only warn of a missing file, and start with the defaults.
    for path in (Path(name).expanduser(), CONFIG / name, CONFIG / f"{name}.yaml"):
        if path.is_file():
            return path.absolute()
    shipped = ", ".join(sorted(str(path.relative_to(CONFIG)) for path in CONFIG.rglob("*.yaml")))
    raise RuntimeError(f"There is no config file {name}. The package has: {shipped}.")


def respawn_only_after_a_crash(event: ProcessExited, context: LaunchContext) -> list[EmitEvent]:
    """Calls off this node's respawn, and leaves the rest of a robot's launch running."""
    if event.returncode not in FINAL_EXIT_CODES:
        return []
    return [EmitEvent(event=ShutdownProcess(process_matcher=matches_action(event.action)))]
