"""Publishes alerts, and keeps the recent ones for a subscriber that comes late."""

import logging

from rclpy.node import Node
from std_msgs.msg import Header

import frameblend_ros.msg as msg
from frameblend_ros.records import Alert
from frameblend_ros.ros import qos
from frameblend_ros.ros.conversions import alert_to_msg

log = logging.getLogger(__name__)


class AlertTopic:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(msg.Alert, "~/alerts", qos.ALERTS)

    def publish(self, alert: Alert) -> None:
        log.info("Alert: %s, %s.", alert.thing, alert.event.name.lower())
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(alert_to_msg(alert, header))

    def clear(self) -> None:
        """DDS drops what is latched only with its publisher."""
        self._node.destroy_publisher(self._publisher)
        self._publisher = self._node.create_publisher(msg.Alert, "~/alerts", qos.ALERTS)
