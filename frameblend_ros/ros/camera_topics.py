"""One camera's subscriptions: its pictures, its calibration and its depth."""

import math
from collections.abc import Callable
from contextlib import suppress
from time import CLOCK_BOOTTIME, clock_gettime_ns, monotonic
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from frameblend_ros.camera.images import IMAGE, IMAGE_TYPES, BadImage
from frameblend_ros.camera.lens import INFO_TYPES
from frameblend_ros.camera.names import depth_topic, info_topics
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import cdr_stamp_ns
from frameblend_ros.ros.follower import Follower

_INFO_SECONDS = 2.0  # between the camera_info messages that are read


def steady_ns() -> int:
    return clock_gettime_ns(CLOCK_BOOTTIME)  # it runs on through a suspend


def _parser(cdr: bytes, kind: Any) -> Callable[[], Any]:
    def parse() -> Any:
        try:
            return deserialize_message(cdr, kind)
        except RuntimeError as error:  # rclpy's error for bytes that are no message
            raise BadImage(str(error)) from error

    return parse


class CameraTopics:
    """Its subscriptions are raw, since deserialising what is not sampled would cost the most."""

    def __init__(self, node: Node, rig: Rig, index: int, wall_ns: Callable[[], int]) -> None:
        self.feed = list(rig.feeds.values())[index]
        self.usable_at = -math.inf
        self._node = node
        self._rig = rig
        self._wall_ns = wall_ns
        self._info_at = -math.inf
        reliability = rig.settings.image_reliability
        self.images = Follower(node, self.feed.name, IMAGE_TYPES, self._on_image, reliability, True)
        self._infos = [
            Follower(node, topic, INFO_TYPES, self._on_info, raw=True, latching=True)
            for topic in info_topics(self.feed.name)
        ]
        self._depth_topic = rig.settings.depth_topic_of(index)
        self._depth = self._depth_follower(self._depth_topic)

    @property
    def followers(self) -> list[Follower]:
        return [*self._infos, *([self._depth] if self._depth else []), self.images]

    def look_for_depth(self) -> None:
        if not (self._depth or self._depth_topic) and self.feed.info:
            topics = self._node.get_topic_names_and_types()
            raw = (name for name, types in topics if IMAGE in types)
            self._depth = self._depth_follower(depth_topic(self.feed.name, raw))

    def _depth_follower(self, topic: str) -> Follower | None:
        return (
            Follower(self._node, topic, IMAGE_TYPES, self._on_depth, raw=True)
            if topic not in ("", "none")
            else None
        )

    def _on_image(self, cdr: bytes, kind: Any) -> None:
        times = cdr_stamp_ns(cdr), steady_ns(), self._wall_ns()
        for shot in self.feed.shots(*times, _parser(cdr, kind)):
            self._rig.offer(self.feed.name, shot)
            self.usable_at = self.usable_at if self.feed.fault else monotonic()

    def _on_info(self, cdr: bytes, kind: Any) -> None:
        if monotonic() - self._info_at > _INFO_SECONDS:
            self._info_at = monotonic()
            with suppress(BadImage):
                self.feed.info = _parser(cdr, kind)()

    def _on_depth(self, cdr: bytes, kind: Any) -> None:
        times = cdr_stamp_ns(cdr), steady_ns()
        depth = self.feed.depth_shot(*times, _parser(cdr, kind), bool(self._depth_topic))
        self._rig.offer_depth(self.feed.name, depth)
