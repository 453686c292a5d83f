"""What the node costs apart from its model: CPU for a 1080p camera, and time added to a question.

    ./dev run python scripts/measure_node_overhead.py [--seconds N] [--model NAME ...]

The picture never changes, so the engine merges the sampled frames and the model stays idle. A
bare rclpy subscriber that discards the same frames shows the middleware's share.
"""

import argparse
import math
import multiprocessing
import os
import time
from array import array
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image

from frameblend_ros.cli.options import ASKING, add_settings, settings_from
from frameblend_ros.records import Question, Status
from frameblend_ros.ros.client import Client
from frameblend_ros.ros.sandbox import node_process, private_graph
from frameblend_ros.ros.session import Session

WIDTH = 1920
HEIGHT = 1080
FPS = 30
NAMESPACE = f"/overhead_{os.getpid()}"
WARM_UP_SECONDS = 6


def stream(camera: Publisher, seconds: float) -> None:
    pixels = array("B", bytes([128]) * (WIDTH * HEIGHT * 3))
    image = Image(width=WIDTH, height=HEIGHT, step=3 * WIDTH, encoding="rgb8", data=pixels)
    began = time.monotonic()
    for tick in range(round(seconds * FPS)):
        time.sleep(max(0, began + tick / FPS - time.monotonic()))
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        camera.publish(image)


def cpu_percent(pid: int, topic: str, seconds: float) -> tuple[float, float]:
    """Stream to a process. Return its share of one core, and the frame rate that was reached."""
    with closing(Session("camera")) as session:
        camera = session.node.create_publisher(Image, topic, 10)
        if not session.spin_until(camera.get_subscription_count, 600):
            raise SystemExit(f"Nothing subscribed to {topic}.")
        stream(camera, WARM_UP_SECONDS)
        process = psutil.Process(pid)
        began = time.monotonic()
        process.cpu_percent()
        stream(camera, seconds)
        return process.cpu_percent(), seconds * FPS / (time.monotonic() - began)


def discard(topic: str) -> None:
    session = Session("bare")
    session.node.create_subscription(Image, topic, lambda _: None, 30, raw=True)
    session.spin_until(lambda: False, math.inf)


def added_ms(client: Client) -> float:
    began = time.perf_counter()
    answer = client.query(Question("What do you see?", max_tokens=1))
    round_trip = (time.perf_counter() - began) * 1000
    if answer.status != Status.OK:
        raise SystemExit(answer.message)
    time.sleep(0.1)  # the node draws the evidence after it replies
    return round_trip - answer.latency.total_ms


def measure_node(arguments: argparse.Namespace) -> None:
    parameters = asdict(settings_from(arguments)) | {"image_topic": "image"}
    with node_process(parameters, NAMESPACE) as node, Client(f"{NAMESPACE}/frameblend") as client:
        percent, fps = cpu_percent(node.pid, f"{NAMESPACE}/image", arguments.seconds)
        counts = {entry.key: entry.value for entry in client.health()["camera"].values}
        added = [added_ms(client) for _ in range(arguments.questions)]
    sent = round((WARM_UP_SECONDS + arguments.seconds) * FPS)
    print(f"node:            {percent:5.1f}% of a core at {fps:.1f} FPS")
    print(f"                 {counts['frames_received']} of {sent} frames received")
    median, high = np.percentile(added, [50, 95])
    print(f"service adds:    {median:5.1f} ms at the median, {high:.1f} ms at the 95th percentile")


def measure_middleware(seconds: float) -> None:
    topic = f"{NAMESPACE}/bare"
    bare = multiprocessing.get_context("spawn").Process(target=discard, args=[topic], daemon=True)
    bare.start()
    percent, fps = cpu_percent(bare.pid, topic, seconds)
    bare.terminate()
    print(f"bare subscriber: {percent:5.1f}% of a core at {fps:.1f} FPS")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="Of video, per measurement")
    parser.add_argument("--questions", type=int, default=40)
    add_settings(parser, ASKING)
    arguments = parser.parse_args()
    with TemporaryDirectory() as ros_home:
        os.environ.update(private_graph(Path(ros_home)))
        measure_node(arguments)
        measure_middleware(arguments.seconds)


if __name__ == "__main__":
    main()
