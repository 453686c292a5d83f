"""A recording or a saved mission, on an engine in this process. It needs no ROS."""

import time
from collections.abc import Callable
from concurrent.futures import wait

from frameblend_ros.console.desk import State
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Answer, Question
from frameblend_ros.service.health import OK, WARN, Health
from frameblend_ros.service.overview import Overview
from frameblend_ros.service.worker import Worker
from frameblend_ros.settings import Settings

_POLL_SECONDS = 0.05


class LocalSource:
    def __init__(self, name: str, recording: Recording | None, settings: Settings) -> None:
        self._name = name
        self._recording = recording
        self._worker = Worker(settings, not recording, recording.signature if recording else "")
        self._sampled = 0
        self._all_sampled = recording is None

    def run(self) -> None:
        """Read the recording, dropping no frame, then wait. Raises whatever stops the worker."""
        for frame in self._recording.frames(glances=True) if self._recording else ():
            if not self._worker.wait_for_room():
                break
            self._worker.observe(frame)
            self._sampled += not frame.glance
        self._all_sampled = True
        while not self._worker.error:
            time.sleep(_POLL_SECONDS)
        raise self._worker.error

    def state(self) -> State:
        reading = not self._all_sampled or self._worker.stats.frames < self._sampled
        health = {"memory": self._worker.health()}
        if not self._worker.ready:
            return State(self._name, "loading", health["memory"].message, health=health)
        if self._recording:
            health["camera"] = self._camera_health(self._recording, reading)
            if reading:
                return State(self._name, "reading", "", self._recording.duration, health)
        return State(self._name, "read", health=health)

    def overview(self) -> Overview:
        return self._worker.overview

    def ask(
        self, question: Question, on_text: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> Answer:
        reply = self._worker.ask(question, on_text)
        while wait([reply], _POLL_SECONDS).not_done:
            if cancelled():
                self._worker.cancel(reply)
        return reply.result()

    def close(self) -> None:
        self._worker.close()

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
