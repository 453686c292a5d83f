"""A running node, through the ordinary ROS client. It may come and go."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from frameblend_ros.errors import UserError
from frameblend_ros.records import (
    Alert,
    Answer,
    Browse,
    Erasure,
    Evidence,
    Finding,
    Lookup,
    Question,
)
from frameblend_ros.ros.client import Client
from frameblend_ros.ros.diagnostics import health_from_msg
from frameblend_ros.service.overview import Overview
from frameblend_ros.service.source import State

_PATIENCE = 4.0  # seconds without diagnostics, which come at 1 Hz
_FINDING_SECONDS = 10.0


class LiveSource:
    """A client serves one thread at a time: one watches, one asks, and one makes short calls."""

    def __init__(self, node_name: str) -> None:
        self._asker = Client(node_name, follows_up=False)  # each caller has its own subject
        self._caller = Client(node_name)
        self._asking = threading.Lock()
        self._calling = threading.Lock()
        self._watcher = Client(node_name, _PATIENCE)
        self._watcher.follow_overview()
        self._watcher.follow_alerts()
        name = self._watcher.node_name
        self._state = State(name, "away", f"Looking for {name}.")
        self._closing = False
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()

    def state(self) -> State:
        return self._state

    def overview(self) -> Overview:
        return self._watcher.overview

    def alerts(self) -> list[Alert]:
        return list(self._watcher.alerts.copy())

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _FINDING_SECONDS
        while (state := self._state).phase != "live":
            if time.monotonic() > deadline:
                raise UserError(state.notice)
            time.sleep(0.05)

    def ask(
        self,
        question: Question,
        on_text: Callable[[str], None] = lambda delta: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        with self._asking:
            return self._asker.ask(question, on_text, cancelled)

    def find(self, lookup: Lookup) -> Finding:
        with self._calling:
            return self._caller.find(lookup.thing, lookup.since, lookup.until, lookup.limit)

    def picture(self, frame_id: int) -> bytes:
        with self._calling:
            return self._caller.picture(frame_id)

    def browse(self, request: Browse) -> Evidence:
        with self._calling:
            return self._caller.browse(request)

    def forget(self, span: Erasure) -> int:
        with self._calling:
            return self._caller.forget(span.since, span.until)

    def watch(self, things: Sequence[str]) -> None:
        with self._calling:
            self._caller.watch(things)

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        for client in (self._watcher, self._asker, self._caller):
            client.close()

    def _watch(self) -> None:
        while not self._closing:
            try:
                self._follow_reports()
            except UserError as absence:
                self._state = State(self._state.name, "away", str(absence))

    def _follow_reports(self) -> None:
        era = None  # alerts from before an erasure or a reset hold pictures that must go
        with closing(self._watcher.reports()) as reports:
            while not self._closing:
                health = {part: health_from_msg(status) for part, status in next(reports).items()}
                memory = health["memory"]  # has values only once the model is loaded
                phase, notice = ("live", "") if memory.values else ("loading", memory.message)
                self._state = state = State(self._state.name, phase, notice, health=health)
                if memory.values and era not in (None, state.era):
                    self._watcher.alerts.clear()
                era = state.era if memory.values else era
