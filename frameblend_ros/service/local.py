"""A recording or a saved mission, on an engine in this process. It needs no ROS."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import (
    KEPT_ALERTS,
    Alert,
    Answer,
    Browse,
    Erasure,
    Evidence,
    Finding,
    Lookup,
    Question,
)
from frameblend_ros.service.health import OK, WARN, Health
from frameblend_ros.service.overview import Overview
from frameblend_ros.service.source import State
from frameblend_ros.service.worker import Worker
from frameblend_ros.settings import Settings

_POLL_SECONDS = 0.05


class LocalSource:
    def __init__(self, name: str, recording: Recording | None, settings: Settings) -> None:
        self._name = name
        self._recording = recording
        self._worker = Worker(settings, not recording, recording.signature if recording else "")
        self._settings = settings
        self._alerts: deque[Alert] = deque(maxlen=KEPT_ALERTS)
        self._worker.on_alert = self._alerts.append
        self._sampled = 0
        self._all_sampled = False
        self._error: BaseException | None = None
        self._reader = threading.Thread(target=self._read, name="reader", daemon=True)
        self._reader.start()

    def raise_any_error(self) -> None:
        if error := self._error or self._worker.error:
            raise error

    def wait_until_ready(self) -> None:
        while self.state().phase != "read":
            self.raise_any_error()
            time.sleep(_POLL_SECONDS)

    def state(self) -> State:
        reading = not self._all_sampled or not self._worker.idle
        health = {"memory": self._worker.health()}
        if not self._worker.ready:
            return State(self._name, "loading", health["memory"].message, health=health)
        if self._recording:
            health["camera"] = self._camera_health(self._recording, reading)
        if reading:
            duration = self._recording.duration if self._recording else 0
            return State(self._name, "reading", "", duration, health)
        return State(self._name, "read", health=health)

    def overview(self) -> Overview:
        return self._worker.overview

    def alerts(self) -> list[Alert]:
        return list(self._alerts.copy())

    def find(self, lookup: Lookup) -> Finding:
        return self._worker.find(lookup).result()

    def picture(self, frame_id: int) -> bytes:
        return self._worker.picture(frame_id).result().or_raise()

    def browse(self, request: Browse) -> Evidence:
        return self._worker.browse(request).result().or_raise()

    def forget(self, span: Erasure) -> int:
        frames = self._worker.forget(span).result().or_raise()
        self._alerts.clear()
        return frames

    def watch(self, things: Sequence[str]) -> None:
        if set(things) - set(self._worker.watched) and self.state().phase == "read":
            raise UserError("No more frames will come. Find the thing, or use `frameblend watch`.")
        self._worker.watched = self._settings.updated({"watch": list(things)}).watched

    def ask(
        self,
        question: Question,
        on_text: Callable[[str], None] = lambda delta: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        reply = self._worker.ask(question, on_text)
        while wait([reply], _POLL_SECONDS).not_done:
            if cancelled():
                self._worker.cancel(reply)
        return reply.result()

    def close(self) -> None:
        self._worker.close()
        self._reader.join()

    def _read(self) -> None:
        """No frame is dropped."""
        try:
            for frame in self._recording.frames(glances=True) if self._recording else ():
                if not self._worker.wait_for_room():
                    return
                self._worker.observe(frame)
                self._sampled += not frame.glance
            self._all_sampled = True
        except Exception as error:  # whoever waits for this thread raises it
            self._error = error

    def _camera_health(self, recording: Recording, reading: bool) -> Health:
        values = {
            "topic": recording.image_topic,
            "frames_sampled": self._sampled,
            "frames_skipped": recording.skipped_frames,
            "late_stamps": recording.dropped_stamps,
        }
        if recording.damage:
            return Health(WARN, " ".join(recording.damage), values)
        return Health(OK, "Reading the recording." if reading else "Read to the end.", values)
