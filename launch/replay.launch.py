"""Plays a recording into the node on simulated time. The node stays up for questions afterwards."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetLaunchConfiguration,
    Shutdown,
)
from launch.events.process import ProcessExited
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.substitutions import ExecutableInPackage

from frameblend_ros.settings import listed
from frameblend_ros.store.folders import is_mission, new_folder
from launch import Action, LaunchContext, LaunchDescription

TOPICS = "/frameblend_replay"  # apart from a real robot's


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag or a video file"),
            DeclareLaunchArgument("rate", default_value="1.0", description="1 is real time"),
            DeclareLaunchArgument("image_topic", default_value="", description="The bag's cameras"),
            DeclareLaunchArgument("pose_topic", default_value="", description="The bag's poses"),
            DeclareLaunchArgument("mission_dir", default_value="", description="Empty: a new one"),
            OpaqueFunction(function=start_afresh),
            OpaqueFunction(function=start_player),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(
                    str(Path(__file__).with_name("egocentric.launch.py"))
                ),
                launch_arguments=[("use_sim_time", "true")],
            ),
        ]
    )


def start_afresh(context: LaunchContext) -> list[SetLaunchConfiguration]:
    """In a folder of its own, so that a replay never joins or displaces the robot's mission."""
    given = context.launch_configurations["mission_dir"]
    if given and is_mission(Path(given).expanduser()):
        raise RuntimeError(f"{given} already holds a mission. A replay needs a new mission_dir.")
    return (
        [SetLaunchConfiguration("mission_dir", str(new_folder()))] if given in ("", "new") else []
    )


def start_player(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    cameras = listed(given["image_topic"]) or ["image"]
    routes = {
        "image_topic": ",".join(f"{TOPICS}/{camera.strip('/')}" for camera in cameras),
        "pose_topic": f"{TOPICS}/pose",
        "tf_topic": f"{TOPICS}/tf",
    }
    command = [
        ExecutableInPackage("frameblend", "frameblend_ros"),
        "play",
        str(Path(given["bag"]).expanduser().absolute()),
        "--clock",
        f"--rate={given['rate']}",
        f"--image-topic={given['image_topic']}",
        f"--pose-topic={given['pose_topic']}",
        f"--topic={routes['image_topic']}",
        f"--poses-to={routes['pose_topic']}",
        f"--tf-to={routes['tf_topic']}",
        "--prefer-tf",
    ]
    return [
        ExecuteProcess(cmd=command, name="play", output="screen", on_exit=stop_on_failure),
        *(SetLaunchConfiguration(name, topic) for name, topic in routes.items()),
    ]


def stop_on_failure(event: ProcessExited, context: LaunchContext) -> list[Shutdown]:
    failed = event.returncode and not context.is_shutdown
    return [Shutdown(reason="the recording could not be played")] if failed else []
