"""Publishes the newest frame and the path so far, for the console and RViz."""

from nav_msgs.msg import Path
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from frameblend_ros.ros.conversions import jpeg_to_msg, path_to_msg
from frameblend_ros.ros.qos import LATCHED
from frameblend_ros.service.overview import Overview


class OverviewTopics:
    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._frame = node.create_publisher(CompressedImage, "~/overview/compressed", LATCHED)
        self._path = node.create_publisher(Path, "~/overview/path", LATCHED)
        self._published: Overview | None = None

    def publish(self, overview: Overview, always: bool = False) -> None:
        """Costs nothing while nobody listens, or nothing changes."""
        watched = self._frame.get_subscription_count() or self._path.get_subscription_count()
        if (watched or always) and overview != self._published:
            self._published = overview
            header = Header(stamp=self._clock.now().to_msg())
            self._frame.publish(jpeg_to_msg(overview.thumbnail, header))
            self._path.publish(path_to_msg(overview.path))
