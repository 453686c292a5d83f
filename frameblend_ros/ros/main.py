"""`frameblend_node`. Exits 0 when told to stop, 2 if it refuses to start, and 1 after a crash."""

import logging
import os
import signal
from time import monotonic
from typing import TYPE_CHECKING

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from frameblend_ros.errors import as_user_error
from frameblend_ros.ros.launching import STOP_SECONDS

if TYPE_CHECKING:
    from frameblend_ros.ros.node import FrameBlendNode

log = logging.getLogger(__name__)
STOPPED = 0
CRASHED = 1
REFUSED = 2
_LOADING_SECONDS = 1.0  # a model that is still loading has nothing to save
_LAST_REPLY_SECONDS = 0.15


def main() -> int:
    # Ours, not rclpy's: its handlers end the context before waiting clients get their replies.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        from frameblend_ros.ros.node import FrameBlendNode  # may lack a pip package

        node = FrameBlendNode()
    except Exception as error:
        if not (as_user_error(error) or isinstance(error, rclpy_implementation.RCLError)):
            raise
        return _refuse(error)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not signals and not (node.worker and node.worker.error):
        _spin_once(executor)
    code = STOPPED if signals else _report_failure(node)
    _close(node, executor)
    # Python's own exit would wait on, or crash under, a thread that is still inside torch.
    os._exit(code)


def _spin_once(executor: SingleThreadedExecutor, timeout: float | None = None) -> None:
    try:
        executor.spin_once(timeout)
    except rclpy_implementation.RCLError as error:
        # rclpy raises this for a lifecycle transition that the state does not allow.
        log.error("A request failed: %s", error)


def _report_failure(node: "FrameBlendNode") -> int:
    node.report()
    worker = node.worker
    if worker and not worker.loaded and worker.error and as_user_error(worker.error):
        return _refuse(worker.error)
    return CRASHED


def _refuse(error: BaseException) -> int:
    log.error("Cannot start: %s", as_user_error(error) or error)
    return REFUSED


def _close(node: "FrameBlendNode", executor: SingleThreadedExecutor) -> None:
    for timer in node.timers:
        timer.cancel()
    node.unload()
    # Past this the journal is left as after a crash, which it survives.
    deadline = monotonic() + (STOP_SECONDS if node.is_saving else _LOADING_SECONDS)
    while not node.wait_until_unloaded(0) and monotonic() < deadline:
        _spin_once(executor, 0.01)
    deadline = monotonic() + _LAST_REPLY_SECONDS
    while monotonic() < deadline:
        _spin_once(executor, 0.01)
    # Leaving the graph now spares the peers a timeout.
    node.destroy_node()
    rclpy.shutdown()
