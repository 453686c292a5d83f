"""Publishes a recording as a live robot would."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from tqdm import tqdm

from frameblend_ros.camera.images import BadImage
from frameblend_ros.camera.names import home_of, info_topics
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.messages import standard_type
from frameblend_ros.recordings.source import Recording
from frameblend_ros.ros.conversions import message_class, time_to_msg
from frameblend_ros.ros.names import full_name
from frameblend_ros.ros.session import Session
from frameblend_ros.settings import listed

log = logging.getLogger(__name__)
_STREAM = QoSProfile(depth=100)
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SETTLE_SECONDS = 1.0  # for the subscriptions that come with the camera's


class Player(Session):
    """The messages go out unchanged, stamps included."""

    def __init__(
        self,
        recording: Recording,
        image_topic: str,
        pose_topic: str,
        tf_topic: str = "/tf",
        clock: bool = False,
    ) -> None:
        """`image_topic` has a name for each camera. An empty `pose_topic` leaves those out."""
        super().__init__("player")
        self._recording = recording
        self._clock = self.node.create_publisher(Clock, "/clock", 10) if clock else None
        targets = [full_name(self.node, name) for name in listed(image_topic)]
        if len(targets) != len(recording.cameras):
            raise UserError(f"Name a topic for each of the cameras {recording.image_topic}.")
        # Pictures last, so that the node has found the rest by the time it subscribes to them.
        routes = {
            name: tf_topic + "_static" * name.endswith("_static") for name in recording.tf_topics
        }
        routes[recording.pose_topic] = pose_topic
        for camera, target in zip(recording.cameras, targets, strict=True):
            routes[camera.info] = info_topics(target)[0]
            routes[camera.depth] = f"{home_of(target)}/aligned_depth/image"
            routes[camera.image] = target
        self._publishers = {
            source: self.node.create_publisher(
                message_class(standard_type(recording.types[source])),
                full_name(self.node, target),
                _STATIC if target.endswith("_static") else _STREAM,
            )
            for source, target in routes.items()
            if source and target
        }

    def wait_for_subscriber(self, give_up: Callable[[], object] = lambda: False) -> None:
        """A node subscribes once its model is ready, so waiting for it loses no frames."""
        camera = self._publishers[self._recording.cameras[0].image]
        log.info("Waiting for a subscriber to %s.", camera.topic_name)
        self.spin_until(lambda: camera.get_subscription_count() or give_up(), math.inf)
        publishers = self._publishers.values()
        self.spin_until(
            lambda: all(p.get_subscription_count() for p in publishers), _SETTLE_SECONDS
        )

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
                if publisher := self._publishers.get(message.topic):
                    with suppress(BadImage):
                        publisher.publish(message.standardised().cdr)
                progress.update(max(0, math.ceil(seconds) - progress.n))
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=2))
