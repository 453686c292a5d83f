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
    add("--topic", help="Where the images go, with commas (default: image, or several's own names)")
    add("--poses-to", default="pose", metavar="TOPIC", help="Where the poses go (default: pose)")
    add("--tf-to", default="/tf", metavar="TOPIC", help="Where TF goes (default: /tf)")
    add("--prefer-tf", action="store_true", help="If there is TF, play only poses that are named")
    add("--image-topic", default="", metavar="TOPIC", help="The bag's cameras, with commas")
    add("--pose-topic", default="", metavar="TOPIC", help="The bag's poses, if it has several")
    add_rate(parser)
    add("--loop", action="store_true", help="Start again at the end")
    add("--clock", action="store_true", help="Publish /clock, for nodes with use_sim_time")
    add("--no-wait", action="store_true", help="Start before anything has subscribed")


def run(arguments: argparse.Namespace) -> int:
    from frameblend_ros.ros.player import Player  # --help needs no ROS

    settings = Settings(image_topic=arguments.image_topic, pose_topic=arguments.pose_topic)
    with open_recording(arguments.recording, settings) as recording:
        images = arguments.topic or (recording.image_topic if recording.cameras[1:] else "image")
        unwanted = arguments.prefer_tf and recording.has_moving_tf and not arguments.pose_topic
        topics = images, "" if unwanted else arguments.poses_to, arguments.tf_to
        with closing(Player(recording, *topics, arguments.clock)) as player:
            if not arguments.no_wait:
                player.wait_for_subscriber()
            player.play(arguments.rate)
            while arguments.loop:
                player.play(arguments.rate)
    return 0
