"""Publishes the health of the node's parts, and logs each change."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from time import monotonic
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from frameblend_ros.worker import Worker, describe_failure

log = logging.getLogger(__name__)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
LOADING = "Loading the model. A first run downloads it."
UNCONFIGURED = "No model is loaded: the node is not configured."
_LOG_LEVELS = {OK: logging.INFO, WARN: logging.WARNING, ERROR: logging.ERROR}


class Health(NamedTuple):
    level: bytes
    message: str  # counts go in `values`, so that this changes only when the state does
    values: Mapping[str, object] = {}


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
            level=health.level,
            name=f"{node_name.lstrip('/')}: {part}",
            message=health.message,
            hardware_id=node_name,
            values=[KeyValue(key=key, value=_text(value)) for key, value in health.values.items()],
        )


class Rise:
    """Tells whether a count has risen lately, so that a warning outlasts its moment."""

    def __init__(self, seconds: float = 5.0) -> None:
        self._seconds, self._count, self._until = seconds, 0, 0.0

    def lately(self, count: int) -> bool:
        if count > self._count:
            self._until = monotonic() + self._seconds
        self._count = count
        return monotonic() < self._until


def memory_health(worker: Worker | None, drops: Rise) -> Health:
    if worker is None:
        return Health(WARN, UNCONFIGURED)
    if worker.error:
        return Health(ERROR, describe_failure(worker.error))
    if not worker.loaded:
        return Health(WARN, LOADING)
    stats, backlog = worker.stats, worker.backlog
    values = {
        "model": worker.settings.model,
        "device": worker.settings.device,
        **asdict(stats),
        "frames_waiting": len(backlog.frames),
        "frames_dropped": backlog.frames_dropped,
    }
    if stats.storage_fault:
        return Health(ERROR, f"Storage has stopped: {stats.storage_fault}", values)
    if drops.lately(backlog.frames_dropped):
        return Health(WARN, "Dropping frames: the model cannot keep up. Lower fps.", values)
    return Health(OK, "Ready.", values)


def _text(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
