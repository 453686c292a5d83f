"""The one thread that builds and owns the engine. Other threads queue work for it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, replace
from functools import partial
from time import monotonic, time_ns
from typing import TYPE_CHECKING, Any

from frameblend_ros.errors import UserError, as_user_error
from frameblend_ros.records import (
    Alert,
    Answer,
    Browse,
    Erasure,
    Finding,
    Frame,
    Lookup,
    MissionStats,
    Question,
    Status,
)
from frameblend_ros.service.backlog import (
    Backlog,
    Fetched,
    Reply,
    Request,
    Task,
    refusal,
)
from frameblend_ros.service.health import ERROR, OK, WARN, Health, Rise
from frameblend_ros.service.overview import Overview, overview_of
from frameblend_ros.settings import Settings

if TYPE_CHECKING:
    from frameblend_ros.engine import Engine

log = logging.getLogger(__name__)
QUICK_FRAME_SECONDS = 0.05  # a frame that takes no longer is worth waiting for


class Worker:
    """Starts loading at once. Any thread may call it, and every request gets exactly one reply.

    `on_text` and the replies' callbacks may run on the worker's thread, so keep them short.
    """

    def __init__(self, settings: Settings, read_only: bool = False, recording: str = "") -> None:
        self.settings = settings
        self.models: dict[str, str] = {}  # which model runs where, once it has loaded
        self.stats = MissionStats()  # a snapshot, renewed after each job
        self.overview = Overview()  # likewise
        self.backlog = Backlog(settings.frame_queue)  # for reading counts only
        self.error: BaseException | None = None  # what stopped the worker, if not `close`
        self.loaded = False
        self._read_only = read_only
        self._recording = recording
        self.watched = settings.watched  # may be replaced at any time
        self.on_alert: Callable[[Alert], None] = lambda _: None
        self._damage_count = 0
        self._notice = ""
        self._damages = Rise(60)
        self._drops = Rise()
        self._closing = False
        self._observing = False
        self._newest: tuple[float, float] | None = None  # when a frame was last taken in, and its t
        self._running: Request | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="frameblend", daemon=True)
        self._thread.start()

    @property
    def ready(self) -> bool:
        return self.loaded and not self._closing

    @property
    def idle(self) -> bool:
        """No frame waits, or is being taken in."""
        with self._changed:
            return not (self.backlog.frames or self._observing)

    def observe(self, frame: Frame) -> None:
        with self._changed:
            if not self._closing:
                self.backlog.add_frame(frame, monotonic())
            self._changed.notify_all()

    def wait_for_room(self) -> bool:
        """Block until no frame is queued, so that none is dropped. False means it has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self._closing or not self.backlog.frames)
            return not self._closing

    def health(self) -> Health:
        if self.error:
            return Health(ERROR, _describe_failure(self.error))
        if not self.loaded:
            return Health(WARN, "Loading the model. A first run downloads it.")
        values = {
            **self.models,
            **asdict(self.stats),
            "watch": ",".join(self.watched),
            "allow_forget": self.settings.allow_forget and not self._read_only,
            "frames_waiting": len(self.backlog.frames) + self._observing,
            "frames_dropped": self.backlog.frames_dropped,
        }
        if self.stats.storage_fault:
            return Health(ERROR, self.stats.storage_fault, values)
        if self._damages.lately(self._damage_count):
            return Health(WARN, f"{self.stats.damage} What cannot be read is a gap.", values)
        if self._drops.lately(self.backlog.frames_dropped):
            return Health(WARN, "Dropping frames: the model cannot keep up. Lower fps.", values)
        if self._notice:
            return Health(WARN, f"Ready. {self._notice}", values)
        return Health(OK, "Ready.", values)

    def ask(
        self, question: Question, on_text: Callable[[str], None] | None = None
    ) -> Future[Answer]:
        return self._submit(Request(question, on_text))

    def find(self, lookup: Lookup) -> Future[Finding]:
        return self._submit(Request(lookup))

    def picture(self, frame_id: int) -> Future[Fetched]:
        return self._submit(Request(frame_id))

    def browse(self, request: Browse) -> Future[Fetched]:
        return self._submit(Request(request))

    def forget(self, span: Erasure) -> Future[Fetched]:
        return self._submit(Request(span))

    def reset(self) -> Future[Answer]:
        """Start a new mission after the work that is queued. The reply holds only a status."""
        return self._submit(Request(None))

    def cancel(self, reply: Future[Answer]) -> None:
        """A waiting question is refused at once; a running one stops at its next token."""
        with self._changed:
            if self._running and self._running.reply is reply:
                self._running.cancelled = True
            waiting = next((r for r in self.backlog.requests if r.reply is reply), None)
            if waiting is None:
                return
            self.backlog.requests.remove(waiting)
        waiting.refuse(Status.CANCELLED, "The question was cancelled.")

    def close(self, timeout: float | None = None) -> bool:
        """Cancel all requests, save the waiting frames, and close. Return whether in time."""
        self._stop(Status.CANCELLED, "The engine is shutting down.")
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _submit(self, request: Request) -> Future[Any]:
        request.reply.set_running_or_notify_cancel()  # only `cancel` may end it early
        with self._changed:
            if reason := self._refusal(request.task):
                request.refuse(*reason)
            else:
                self.backlog.requests.append(request)
                self._changed.notify_all()
        return request.reply

    def _refusal(self, task: Task) -> tuple[Status, str] | None:
        if isinstance(task, Question | Lookup | Erasure) and (fault := task.fault()):
            return Status.BAD_REQUEST, fault
        if self.error:
            return Status.FAILED, _describe_failure(self.error)
        if self._closing:
            return Status.NOT_READY, "The model has been unloaded."
        if not self.loaded:
            return Status.NOT_READY, "The model is still loading."
        if (limit := self.settings.question_queue) <= len(self.backlog.requests):
            return Status.BUSY, f"The queue is full: question_queue is {limit}. Ask again later."
        return None

    def _stop(self, status: Status, message: str) -> None:
        with self._changed:
            self._closing = True
            waiting = list(self.backlog.requests)
            self.backlog.requests.clear()
            self._changed.notify_all()
        for request in waiting:
            request.refuse(status, message)

    def _run(self) -> None:
        try:
            from frameblend_ros.models.host import release_memory  # torch takes seconds to load

            self._work()
            release_memory()
        except BaseException as error:
            self.error = error
            if self.loaded or not as_user_error(error):
                log.exception("%s", _describe_failure(error))
            if self._running:
                self._running.refuse(Status.FAILED, _describe_failure(error))
            self._stop(Status.FAILED, _describe_failure(error))

    def _work(self) -> None:
        from frameblend_ros.engine import Engine

        with Engine(self.settings, self._read_only, recording=self._recording) as engine:
            self.models = {"model": engine.settings.model, "device": engine.settings.device}
            self._notice = engine.memory.backbone.runtime.notice
            self.overview = overview_of(engine.mission, None)
            self._take_stock(engine)
            self.loaded = True
            while not self._closing:
                if job := self._next_job(wait=self._read_only or not self.stats.frames_unindexed):
                    self._do(job, engine)
                elif not self._closing:
                    engine.catch_up()
                    self.stats = engine.stats()
            for _, frame in self.backlog.frames if engine.journal.writing else ():
                self._observe(frame, engine)

    def _next_job(self, wait: bool) -> Frame | Request | None:
        backlog = self.backlog
        with self._changed:
            waiting = self._changed.wait_for(
                lambda: self._closing or backlog.frames or backlog.requests, None if wait else 0
            )
            job = backlog.pop(monotonic()) if waiting and not self._closing else None
            self._observing = isinstance(job, Frame)
            self._running = job if isinstance(job, Request) else None
            self._changed.notify_all()
            return job

    def _do(self, job: Frame | Request, engine: "Engine") -> None:
        if isinstance(job, Frame):
            taken = monotonic(), job.t
            self._observe(job, engine)
            self._newest = taken
            self._observing = False
        else:
            try:
                reply = self._serve(job, engine)
            except UserError as error:
                status = Status.NO_FRAMES if isinstance(job.task, Browse | int) else Status.FAILED
                reply = refusal(job.task, status, str(error))
            if job.task is None or isinstance(job.task, Erasure):
                self.overview = overview_of(engine.mission, None)
            self._take_stock(engine)
            self._reply(job, reply)

    def _observe(self, frame: Frame, engine: "Engine") -> None:
        if self.watched != engine.watched:
            engine.watch(self.watched)
        for alert in engine.observe(frame, partial(self._interrupt, frame, engine, monotonic())):
            self.on_alert(alert)
        self.overview = overview_of(engine.mission, self.overview)
        self._take_stock(engine)

    def _interrupt(self, frame: Frame, engine: "Engine", began: float) -> None:
        """Serve a request in mid-frame. One about the past may go without one sampled frame."""
        if not self.backlog.requests or monotonic() - began < QUICK_FRAME_SECONDS:
            return
        recent = self._newest and frame.t - self._newest[1] < 2 / self.settings.fps
        with self._changed:
            requests = self.backlog.requests
            task = requests[0].task if requests else None
            unseen = (not frame.glance) + sum(not f.glance for _, f in self.backlog.frames)
            if unseen > 1 or not recent or not isinstance(task, Question | Lookup | Browse | int):
                return
            if unseen and isinstance(task, Question) and engine.is_about_the_present(task):
                return
            self._running = request = requests.popleft()
        self._do(request, engine)

    def _reply(self, request: Request, reply: object) -> None:
        with self._changed:
            self._running = None
            self.backlog.last_reply = monotonic()
        request.reply.set_result(reply)

    def _serve(self, request: Request, engine: "Engine") -> Reply:
        task = request.task
        if task is None:
            engine.reset()
            return Answer("")
        if isinstance(task, Erasure):
            return Fetched(engine.forget(task.since, task.until))
        if isinstance(task, Browse):
            return Fetched(engine.browse(task))
        if isinstance(task, int):
            return Fetched(engine.picture(task))

        def cancelled() -> bool:
            return request.cancelled or self._closing

        queue_ms = (monotonic() - request.queued) * 1000
        task = replace(task, blind_seconds=self._blind_seconds(request, task.blind_seconds, engine))
        if isinstance(task, Lookup):
            return engine.find(task, cancelled=cancelled)
        answer = engine.ask(task, request.on_text, cancelled)
        return replace(answer, latency=replace(answer.latency, queue_ms=queue_ms))

    def _blind_seconds(self, request: Request, least: float, engine: "Engine") -> float:
        """The newest frame's age, if the caller says it is old or later ones are still waiting."""
        timeline = engine.mission.timeline
        with self._changed:
            needed = () if self._observing else self.backlog.frames  # none, if it may interrupt
            waiting = [f.t for at, f in needed if at < request.queued and not f.glance]
        if not len(timeline) or not (least or waiting):
            return 0
        if self._newest is None:  # it is from before a restart
            wall_ns = timeline[-1].wall_ns
            return max(least, (time_ns() - wall_ns) / 1e9 if wall_ns else 0)
        behind = waiting[-1] - self._newest[1] if waiting else 0
        return max(least, behind, monotonic() - self._newest[0] if least else 0)

    def _take_stock(self, engine: "Engine") -> None:
        stats = engine.stats()
        self._damage_count += stats.damage not in ("", self.stats.damage)
        self.stats = stats


def _describe_failure(error: BaseException) -> str:
    return f"The worker has stopped: {as_user_error(error) or repr(error)}"
