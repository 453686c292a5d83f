"""A node for a program that is not one: a client, a player or a test."""

import secrets
from collections.abc import Callable
from time import monotonic

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions


class Session:
    """Has its own context, so it neither needs nor disturbs `rclpy.init`. For one thread."""

    def __init__(self, role: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node(
            f"frameblend_{role}_{secrets.token_hex(3)}",
            context=self._context,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def spin_until(self, done: Callable[[], object], timeout: float) -> bool:
        """Run callbacks until `done()` is true. Return False if the time runs out first."""
        deadline = monotonic() + timeout
        while not done():
            if monotonic() >= deadline:
                return False
            self._executor.spin_once(0.05)
        return True

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
