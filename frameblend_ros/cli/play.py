"""`frameblend play`: publishes a recording as a camera topic."""

import argparse
from contextlib import closing
from pathlib import Path

from frameblend_ros.cli.options import add_rate
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, help="A bag or a video file")
    add("--topic", default="image", help="Where the images go (default: image)")
    add("--poses-to", default="pose", metavar="TOPIC", help="Where the poses go (default: pose)")
    add("--image-topic", default="", metavar="TOPIC", help="The bag's camera, if it has several")
    add("--pose-topic", default="", metavar="TOPIC", help="The bag's poses, if it has several")
    add_rate(parser)
    add("--loop", action="store_true", help="Start again at the end")
    add("--clock", action="store_true", help="Publish /clock, for nodes with use_sim_time")
    add("--no-wait", action="store_true", help="Start before anything has subscribed")


def run(arguments: argparse.Namespace) -> int:
    from frameblend_ros.ros.player import Player  # --help needs no ROS

    settings = Settings(image_topic=arguments.image_topic, pose_topic=arguments.pose_topic)
    with (
        open_recording(arguments.recording, settings) as recording,
        closing(Player(recording, arguments.topic, arguments.poses_to, arguments.clock)) as player,
    ):
        if not arguments.no_wait:
            player.wait_for_subscriber()
        player.play(arguments.rate)
        while arguments.loop:
            player.play(arguments.rate)
    return 0
