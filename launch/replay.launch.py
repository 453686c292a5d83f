"""Plays a recording into the node on simulated time. The node stays up for questions afterwards."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.substitutions import ExecutableInPackage

from frameblend_ros.ros.launching import ARGUMENTS, own_arguments
from frameblend_ros.settings import listed
from frameblend_ros.store.folders import is_mission, new_folder
from launch import Action, LaunchContext, LaunchDescription

TOPICS = "/frameblend_replay"  # apart from a real robot's


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument("bag", description="A bag or a video file"),
        DeclareLaunchArgument("rate", default_value="1.0", description="1 is real time"),
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)])])


def start(context: LaunchContext) -> list[Action]:
    given = own_arguments(context, [*ARGUMENTS, "bag", "rate"])
    cameras = listed(given.get("image_topic", "")) or ["image"]
    routes = {
        "image_topic": ",".join(f"{TOPICS}/{camera.strip('/')}" for camera in cameras),
        "pose_topic": "none" if given.get("pose_topic") == "none" else f"{TOPICS}/pose",
        "tf_topic": f"{TOPICS}/tf",
    }
    command = [
        ExecutableInPackage("frameblend", "frameblend_ros"),
        "play",
        str(Path(context.launch_configurations["bag"]).expanduser().absolute()),
        "--clock",
        f"--rate={given.get('rate', 1)}",
        f"--image-topic={given.get('image_topic', '')}",
        f"--pose-topic={given.get('pose_topic', '')}",
        f"--topic={routes['image_topic']}",
        f"--poses-to={routes['pose_topic']}",
        f"--tf-to={routes['tf_topic']}",
        "--prefer-tf",
    ]
    passed = {name: value for name, value in given.items() if name in ARGUMENTS} | routes
    passed |= {"use_sim_time": "true", "mission_dir": fresh_folder(given.get("mission_dir", "new"))}
    node = PythonLaunchDescriptionSource(str(Path(__file__).with_name("egocentric.launch.py")))
    return [
        ExecuteProcess(cmd=command, name="play", output="screen", on_exit=stop_on_failure),
        IncludeLaunchDescription(node, launch_arguments=list(passed.items())),
    ]


def fresh_folder(given: str) -> str:
    """A replay never joins or displaces the robot's own mission."""
    if is_mission(Path(given).expanduser()):
        raise RuntimeError(f"{given} already holds a mission. A replay needs a new mission_dir.")
    return str(new_folder()) if given == "new" else given


def stop_on_failure(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    failed = event.returncode and not context.is_shutdown
    return [Shutdown(reason="the recording could not be played")] if failed else []
