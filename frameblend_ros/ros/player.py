"""Publishes a recording as a live camera would."""

import logging
import math
import time
from collections.abc import Callable

from rclpy.duration import Duration
from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.recordings.source import Recording
from frameblend_ros.ros.conversions import message_class, time_to_msg
from frameblend_ros.ros.names import full_name
from frameblend_ros.ros.session import Session

log = logging.getLogger(__name__)


class Player(Session):
    """The messages go out unchanged, stamps included."""

    def __init__(
        self, recording: Recording, image_topic: str, pose_topic: str, clock: bool = False
    ) -> None:
        super().__init__("player")
        self._recording = recording
        self._clock = self.node.create_publisher(Clock, "/clock", 10) if clock else None
        # Poses first, so that the node has found them by the time it subscribes to the images.
        routes = [
            (recording.pose_topic, recording.pose_type, pose_topic),
            (recording.image_topic, recording.image_type, image_topic),
        ]
        self._publishers = {
            source: self.node.create_publisher(message_class(kind), full_name(self.node, to), 30)
            for source, kind, to in routes
            if source
        }

    def wait_for_subscriber(self, give_up: Callable[[], object] = lambda: False) -> None:
        """A node subscribes once its model is ready, so waiting for it loses no frames."""
        camera = self._publishers[self._recording.image_topic]
        log.info("Waiting for a subscriber to %s.", camera.topic_name)
        self.spin_until(lambda: camera.get_subscription_count() or give_up(), math.inf)

    def play(self, rate: float = 1.0) -> None:
        began = time.monotonic()
        first_ns = None
        total = math.ceil(self._recording.duration) or None
        with tqdm(total=total, desc="Playing", unit="s", disable=None) as progress:
            for message in self._recording.messages():
                first_ns = message.received_ns if first_ns is None else first_ns
                seconds = (message.received_ns - first_ns) / SECOND
                time.sleep(max(0, began + seconds / rate - time.monotonic()))
                if self._clock:
                    self._clock.publish(Clock(clock=time_to_msg(message.received_ns)))
                self._publishers[message.topic].publish(message.cdr)
                progress.update(max(0, math.ceil(seconds) - progress.n))
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=2))
