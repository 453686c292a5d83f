"""Sends the package's Python logging to the node's logger, and so to /rosout."""

import logging
from typing import Any


class _Handler(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties each call site to one severity.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def forward_logs(logger: Any) -> None:
    package = logging.getLogger("frameblend_ros")
    package.handlers = [_Handler(logger)]
    package.propagate = False
    package.setLevel(logging.INFO)
