"""Carries calls from other threads to the executor's."""

import concurrent.futures
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from rclpy.node import Node
from rclpy.task import Future

T = TypeVar("T")


class Mailbox:
    """Keeps the calls' order, which `Executor.create_task` does not."""

    def __init__(self, node: Node) -> None:
        self._calls: deque[Callable[[], Any]] = deque()
        self._bell = node.create_guard_condition(self._deliver)

    def post(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._calls.append(partial(function, *arguments))
        self._bell.trigger()

    async def result(self, pending: concurrent.futures.Future[T]) -> T:
        """Await another thread's result while the executor serves other callbacks."""
        arrived = Future()
        pending.add_done_callback(partial(self.post, arrived.set_result))
        await arrived
        return pending.result()

    def _deliver(self) -> None:
        while self._calls:
            self._calls.popleft()()
