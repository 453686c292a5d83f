"""Publishes the health of the node's parts, and logs each change."""

import logging
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from frameblend_ros.service.health import ERROR, OK, WARN, Health, Level

log = logging.getLogger(__name__)
UNCONFIGURED = "No model is loaded: the node is not configured."
_LOG_LEVELS = {OK: logging.INFO, WARN: logging.WARNING, ERROR: logging.ERROR}


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, str] = {}

    def publish(self, parts: Mapping[str, Health]) -> None:
        report = DiagnosticArray(status=[self._status(*part) for part in parts.items()])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def log_changes(self, parts: Mapping[str, Health]) -> None:
        for part, health in parts.items():
            if self._logged.get(part) != health.message:
                self._logged[part] = health.message
                log.log(_LOG_LEVELS[health.level], "%s: %s", part, health.message)

    def _status(self, part: str, health: Health) -> DiagnosticStatus:
        node_name = self._node.get_fully_qualified_name()
        return DiagnosticStatus(
            level=bytes([health.level]),
            name=f"{node_name.lstrip('/')}: {part}",
            message=health.message,
            hardware_id=node_name,
            values=[KeyValue(key=key, value=text) for key, text in health.texts().items()],
        )


def health_from_msg(status: DiagnosticStatus) -> Health:
    values = {entry.key: entry.value for entry in status.values}
    return Health(Level(ord(status.level)), status.message, values)
