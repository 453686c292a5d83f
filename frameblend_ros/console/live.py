"""A running node, through the ordinary ROS client. It may come and go."""

import threading
from collections.abc import Callable
from contextlib import closing

from frameblend_ros.console.desk import State
from frameblend_ros.errors import UserError
from frameblend_ros.records import Answer, Question
from frameblend_ros.ros.client import Client
from frameblend_ros.ros.diagnostics import health_from_msg
from frameblend_ros.service.overview import Overview

_PATIENCE = 4.0  # seconds without diagnostics, which come at 1 Hz


class LiveSource:
    """A client serves one thread, so one watches while another asks."""

    def __init__(self, node_name: str) -> None:
        self._asker = Client(node_name, follows_up=False)  # each page has its own subject
        self._watcher = Client(node_name, _PATIENCE)
        self._watcher.follow_overview()
        name = self._watcher.node_name
        self._state = State(name, "away", f"Looking for {name}.")
        self._closing = False
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()

    def state(self) -> State:
        return self._state

    def overview(self) -> Overview:
        return self._watcher.overview

    def ask(
        self, question: Question, on_text: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> Answer:
        return self._asker.ask(question, on_text, cancelled)

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._watcher.close()
        self._asker.close()

    def _watch(self) -> None:
        while not self._closing:
            try:
                self._follow_reports()
            except UserError as absence:
                self._state = State(self._state.name, "away", str(absence))

    def _follow_reports(self) -> None:
        with closing(self._watcher.reports()) as reports:
            while not self._closing:
                health = {part: health_from_msg(status) for part, status in next(reports).items()}
                memory = health["memory"]  # has values only once the model is loaded
                phase, notice = ("live", "") if memory.values else ("loading", memory.message)
                self._state = State(self._state.name, phase, notice, health=health)
