"""A subscription whose type and reliability follow the publisher's."""

import logging
from collections.abc import Callable
from time import monotonic
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from frameblend_ros.ros.conversions import message_class
from frameblend_ros.ros.names import full_name
from frameblend_ros.settings import AUTO

log = logging.getLogger(__name__)
_DEPTH = 30  # a second of video, in case the executor stalls
_SMALL_DEPTH = 200  # likewise, of TF
_OWN_IMAGES = ("/evidence/image", "/overview/compressed")  # a node's output is no camera


class Follower:
    """Subscribes once `follow` finds a publisher. `callback` gets each message and its class."""

    def __init__(
        self,
        node: Node,
        topic: str,
        types: tuple[str, ...],
        callback: Callable[[Any, Any], None],
        reliability: str = AUTO,
        raw: bool = False,
        latching: bool = False,
    ) -> None:
        """If `latching`, what was latched before the subscription is delivered too."""
        self.latched = False
        self._latching = latching
        self._missing_type = ""
        self.name = full_name(node, topic)
        self.received = 0
        self._node = node
        self._topic = topic
        self._types = types
        self._callback = callback
        self._reliability = reliability
        self._raw = raw
        self._subscription: Any = None
        self._choice: tuple[str, str, bool] | None = None  # type, reliability and latching
        self._heard = 0.0  # when the newest message came, or the subscription began

    def follow(self) -> None:
        """Call this often: a publisher may start late, or come back changed."""
        publishers = [p for p in self._publishers() if p.topic_type in self._types]
        if not publishers:
            return
        kind = min(publisher.topic_type for publisher in publishers)
        reliability = self._reliability
        if reliability == AUTO:
            # Large frames get lost under best effort, but only it can hear a best-effort camera.
            reliability = "best_effort" if any(map(_best_effort, publishers)) else "reliable"
        durabilities = {publisher.qos_profile.durability for publisher in publishers}
        self.latched = self._latching and durabilities == {DurabilityPolicy.TRANSIENT_LOCAL}
        if self._choice != (kind, reliability, self.latched):
            self._subscribe(kind, reliability)

    def stop(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._choice = None

    def silence(self, patience: float) -> str:
        """Say why no messages are coming, or return an empty string if they may be."""
        publishers = self._publishers()
        usable = [publisher for publisher in publishers if publisher.topic_type in self._types]
        if not publishers:
            return f"No publisher on {self.name}. {self._alternatives()}"
        if not usable:
            return (
                f"Wrong type on {self.name}: {publishers[0].topic_type}, "
                f"not {' or '.join(self._types[:3])}. {self._alternatives()}"
            )
        if self._missing_type:
            return f"{self.name} is {self._missing_type}. Install that package, and source it."
        if self._reliability == "reliable" and all(map(_best_effort, usable)):
            return (
                f"Incompatible QoS on {self.name}: the publisher is best effort, "
                "and image_reliability is reliable."
            )
        if self._subscription and monotonic() - self._heard > patience:
            return f"No messages on {self.name} for over {patience:g} s, though it has a publisher."
        return ""

    def _subscribe(self, kind: str, reliability: str) -> None:
        self.stop()
        self._choice = (kind, reliability, self.latched)
        try:
            message_type = message_class(kind)
        except ImportError:
            self._missing_type = kind
            return
        self._missing_type = ""

        def deliver(message: Any) -> None:
            self.received += 1
            self._heard = monotonic()
            self._callback(message, message_type)

        qos = QoSProfile(
            depth=_DEPTH if self._raw else _SMALL_DEPTH,
            reliability=ReliabilityPolicy[reliability.upper()],
        )
        if self.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self._subscription = self._node.create_subscription(
            message_type, self._topic, deliver, qos, raw=self._raw
        )
        self._heard = monotonic()
        log.info("Subscribed to %s (%s, %s).", self.name, kind, reliability)

    def _publishers(self) -> list[Any]:
        return self._node.get_publishers_info_by_topic(self._topic)

    def _alternatives(self) -> str:
        topics = [
            name
            for name, types in sorted(self._node.get_topic_names_and_types())
            if set(types) & set(self._types)
            and name != self.name
            and not name.endswith(_OWN_IMAGES)
        ]
        return f"Topics that would fit: {', '.join(topics) or 'none'}."


def _best_effort(publisher: Any) -> bool:
    return publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
