"""The visual memory: `observe` frames, then `ask` or `find`. It imports nothing of ROS."""

import logging
import math
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import torch

from frameblend_ros.engine import resolution
from frameblend_ros.engine.warm_up import warm_up
from frameblend_ros.errors import UserError
from frameblend_ros.kv.registry import MEMORIES
from frameblend_ros.mission.erasing import frames_to_forget
from frameblend_ros.mission.mission import Mission
from frameblend_ros.mission.places import read_places
from frameblend_ros.models.checkpoint import Loader, load_checkpoint
from frameblend_ros.models.context import Context
from frameblend_ros.models.host import boot_id
from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.models.region_index import RegionIndex
from frameblend_ros.models.registry import BACKBONES
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.questions.answering import Answering
from frameblend_ros.questions.draft import Draft, Refusal
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.lookup import look_up
from frameblend_ros.questions.planner import plan_of
from frameblend_ros.questions.vocabulary import Vocabulary
from frameblend_ros.questions.watches import Watches
from frameblend_ros.records import (
    Alert,
    Answer,
    Browse,
    Erasure,
    Evidence,
    Finding,
    Frame,
    Lookup,
    MissionStats,
    Question,
    Status,
)
from frameblend_ros.settings import Settings
from frameblend_ros.store.journal import Journal
from frameblend_ros.store.shelf import Missing

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_RETRIES = 256
MAX_NAMED_DAMAGE = 3


class Engine:
    """Use it from one thread. Settings that cannot work raise UserError."""

    @torch.inference_mode()
    def __init__(
        self,
        settings: Settings,
        read_only: bool = False,
        load: Loader = load_checkpoint,
        recording: str = "",
    ) -> None:
        """With a `mission_dir`, resume the mission there. `read_only` only asks about it.

        `recording` names what is being replayed, so that a mission can go on only with the same.
        """
        self.read_only = read_only
        self.watched = settings.watched
        self._places = read_places(settings.places)
        self._runtime = runtime = Runtime(settings.device, settings.dtype, settings.fast_cuda)
        self.journal = Journal(resolution.folder_of(settings), read_only)
        try:
            self._recording = recording
            resolution.check_recording(self.journal, recording)
            with runtime.cores.shared():
                self._load_or_replace(settings, runtime, load)
            if runtime.cuda:
                warm_up(self.memory, self.indexes)
            self._begin()
        except BaseException as error:
            self.journal.close()
            if isinstance(error, torch.OutOfMemoryError):
                advice = "Choose a smaller model or smaller budgets."
                raise UserError(f"{runtime.device} ran out of memory. {advice}") from error
            raise
        self._log_sizing()

    @torch.inference_mode()
    def observe(self, frame: Frame, meanwhile: Callable[[], None] | None = None) -> list[Alert]:
        """Remember one frame, and return the alerts that it raises. The first is at time 0.

        On a CPU, `meanwhile` is called between layers. It may ask, find and fetch pictures.
        """
        self._require_writable()
        if fault := frame.fault():
            raise UserError(fault)
        if frame.t <= self._replayed.get(frame.camera, -math.inf):
            return []
        started = time.perf_counter()
        alerts: list[Alert] = []
        with self._runtime.cores.shared():
            with self._runtime.interruptible(meanwhile and partial(self._untimed, meanwhile)):
                entry = self.mission.observe(frame)
            if self._watches and self.watched:
                with suppress(Missing):  # it is a gap now, and the next frame is looked at as usual
                    self._watches.drop_erased()
                    alerts = self._watches.check(entry)
        self.observing_seconds += time.perf_counter() - started
        self.observed += not frame.glance
        return alerts

    @torch.inference_mode()
    def past_alerts(self) -> Iterator[Alert]:
        """Those that the watches would have raised over the mission's frames."""
        if self.vocabulary:
            watches = Watches(self.mission, self.vocabulary, live=False)
            watches.watch(self.watched)
            timeline = self.mission.timeline
            for frame in range(len(timeline)):
                with suppress(Missing):
                    yield from watches.check(timeline[frame])

    def watch(self, things: Sequence[str]) -> None:
        """Raise alerts for these things from the next frame on, and for no others."""
        watched = Settings().updated({"watch": list(things)}).watched
        if self._watches:
            self._watches.watch(watched)
        elif watched:
            raise UserError("Nothing can be watched while region_index is none.")
        self.watched = watched

    @torch.inference_mode()
    def ask(
        self,
        question: Question | str,
        on_text: Callable[[str], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        """Answer, passing text to `on_text` as it comes. The mission is left as it was."""
        asked = Question(question) if isinstance(question, str) else question
        blank = Answer(asked.text, frames=self.mission.timeline.sampled)
        draft = Draft(blank, on_text or (lambda _: None))
        try:
            with self._cancellable(cancelled):
                answering = partial(Answering, self.mission, self.finder, asked, draft)
                _despite_damage(lambda: answering().run(), draft.start_again)
        except Exception as error:  # a question changes nothing, so the next one may well work
            status, message = _refusal(error)
            draft.note(status=status, message=message)
        draft.clock(total_ms=draft.elapsed_ms())
        return draft.answer

    @torch.inference_mode()
    def find(
        self,
        thing: Lookup | str,
        since: float = 0,
        until: float = 0,
        limit: int = 0,
        cancelled: Callable[[], bool] | None = None,
    ) -> Finding:
        """Say whether and when a thing was seen. A Lookup brings its own bounds."""
        lookup = Lookup(thing, since, until, limit) if isinstance(thing, str) else thing
        try:
            with self._cancellable(cancelled):
                return _despite_damage(lambda: look_up(self.finder, lookup))
        except Exception as error:
            status, message = _refusal(error)
            return Finding(lookup.thing, status=status, message=message)

    def is_about_the_present(self, question: Question) -> bool:
        return not self.settings.focus_context or plan_of(question.text, question.subject).present

    def browse(self, request: Browse) -> Evidence:
        if (entry := self.mission.timeline.browse(request)) is None:
            raise UserError("The mission holds no such frame.")
        return self.mission.evidence(entry, 1.0)

    def picture(self, frame_id: int) -> bytes:
        """The keyframe of an evidence's `id`, as a JPEG."""
        entry = self.mission.timeline.entry(frame_id)
        if entry is None or entry.keyframe not in self.mission.pictures:
            raise UserError(f"The mission holds no frame with the id {frame_id}.")
        self.mission.picture(entry.keyframe)  # refuses one that cannot be decoded
        return self.mission.pictures[entry.keyframe]

    @torch.inference_mode()
    def forget(self, since: float = 0, until: float = 0) -> int:
        """Erase a span for good, and return how many sampled frames went."""
        self._require_writable()
        timeline = self.mission.timeline
        before = timeline.sampled
        self.mission.erase(frames_to_forget(timeline, Erasure(since, until).checked()), True)
        self._erasures += 1
        return before - timeline.sampled

    @torch.inference_mode()
    def catch_up(self) -> None:
        """Index the newest keyframe that a changed model has not seen. Call it when idle."""
        mission = self.mission
        mission.unindexed, newest = mission.unindexed[:-1], mission.unindexed[-1:]
        with suppress(Missing), self._runtime.cores.shared():
            mission.index(newest, lambda: None)

    @torch.inference_mode()
    def reset(self) -> None:
        """Start a new mission. A saved one moves to `earlier`, inside its folder."""
        self._require_writable()
        self.journal.start_afresh()
        self._begin()

    def stats(self) -> MissionStats:
        mission = self.mission
        timeline = mission.timeline
        journal = self.journal
        footprint = self.memory.footprint()
        stored = timeline.sampled - timeline.still
        size = self.memory.backbone.frames_per_block

        def lacking(blocks: int | None) -> int:
            return (
                0
                if blocks is None
                else max(0, stored - len(mission.prefill.waiting) - size * blocks)
            )

        lost = len(timeline.keyframes) - len(mission.pictures.ids)
        return MissionStats(
            frames=timeline.sampled,
            still_frames=timeline.still,
            seconds=timeline.now,
            ms_per_frame=1000 * self.observing_seconds / max(1, self.observed),
            host_bytes=mission.upkeep.nbytes,
            host_budget_bytes=self.settings.host_budget_bytes,
            frames_without_kvs=lacking(footprint.blocks_with_kvs),
            frames_forgotten=max(lost, lacking(footprint.blocks_held)),
            frames_unindexed=len(mission.unindexed),
            disk_bytes=journal.disk_bytes,
            mission=journal.identity["mission"],
            erasures=self._erasures,
            start=float(timeline.times[0]) if len(timeline) else 0,
            mission_dir=str(journal.folder or ""),
            storage_fault=journal.fault or journal.spill.fault or mission.upkeep.fault,
            damage=" ".join(journal.damage[-MAX_NAMED_DAMAGE:]),
        )

    def close(self) -> None:
        """Finish writing the journal."""
        self.journal.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _cancellable(self, cancelled: Callable[[], bool] | None) -> Iterator[None]:
        def poll() -> None:
            self._runtime.cores.adapt()
            if cancelled and cancelled():
                raise Refusal(Status.CANCELLED, "The question was cancelled.")

        context = self.memory.context
        context.poll = poll
        try:
            with self._runtime.cores.shared(), self._runtime.interruptible(None):
                poll()
                yield
        finally:
            context.poll = lambda: None
            self.memory.backbone.runtime.wait()

    def _untimed(self, work: Callable[[], None]) -> None:
        started = time.perf_counter()
        work()
        self.observing_seconds -= time.perf_counter() - started

    def _require_writable(self) -> None:
        if self.read_only:
            raise UserError("This mission was opened only for questions.")

    def _load_or_replace(self, settings: Settings, runtime: Runtime, load: Loader) -> None:
        """A mission's own models may be gone, or too large for this machine."""
        saved = resolution.inherited(settings, self.journal.identity, self.read_only)
        try:
            self._load(settings.updated(saved), runtime, load)
        except UserError as error:
            if settings.updated(saved) == settings:
                raise
            log.warning("Not using the models that the mission was made with. %s", error)
            self._load(settings, runtime, load)

    def _load(self, given: Settings, runtime: Runtime, load: Loader) -> None:
        given = resolution.before_loading(given, runtime)
        checkpoint = load(given.model, BACKBONES, runtime)
        backbone = BACKBONES[checkpoint.model.config.model_type](checkpoint, runtime, given.fps)
        del checkpoint  # the backbone has its own copy of the weights
        self.settings = settings = resolution.resolve(given, backbone)
        context = Context(backbone, *resolution.context_sizes(settings, backbone))
        self.memory = MEMORIES[settings.memory](backbone, settings, context)
        resolution.check_host_budget(settings, self.memory)
        self.indexes = IndexModels(
            _load_index(SceneIndex, settings.scene_index, runtime, load),
            _load_index(RegionIndex, settings.region_index, runtime, load),
        )
        scenes, regions = self.indexes
        self.vocabulary = Vocabulary(scenes, regions) if scenes and regions else None

    def _begin(self) -> None:
        boot = boot_id()
        rebooted = self.journal.identity.get("boot") != boot
        identity = {"boot": boot, "recording": self._recording, "fps": str(self.settings.fps)}
        identity["mission"] = self.journal.identity.get("mission") or secrets.token_hex(6)
        self.journal.begin(resolution.identity_of(self.settings) | identity)
        same_run = bool(self._recording) or self.read_only
        self.mission = Mission(
            self.memory, self.indexes, self.journal, same_run, rebooted, self._places
        )
        self._replayed = self.mission.timeline.newest_times() if self._recording else {}
        self.finder = Finder(self.mission, self.vocabulary) if self.vocabulary else None
        self._watches = Watches(self.mission, self.vocabulary) if self.vocabulary else None
        self.watch(self.watched)
        self._erasures = 0
        self.observed = 0
        self.observing_seconds = 0.0

    def _log_sizing(self) -> None:
        settings = self.settings
        log.info("%s is ready on %s in %s", settings.model, settings.device, settings.dtype)
        if self._runtime.notice:
            log.warning(self._runtime.notice)
        log.info(self.memory.sizing())
        if frames := self.mission.timeline.sampled:
            log.info("Opened %s, with %d frames.", self.journal.folder, frames)
        if damage := self.stats().damage:
            log.warning("%s What cannot be read is a gap.", damage)


def _load_index(kind: Any, name: str, runtime: Runtime, load: Loader) -> Any:
    return None if name == "none" else kind(load(name, kind.model_types, runtime), runtime)


def _despite_damage(work: Callable[[], T], may_retry: Callable[[], bool] = lambda: True) -> T:
    """A damaged record is a gap from the moment that it is found."""
    for _ in range(MAX_RETRIES):
        try:
            return work()
        except Missing:
            if not may_retry():
                raise
    return work()


def _refusal(error: Exception) -> tuple[Status, str]:
    if isinstance(error, Refusal):
        return error.status, error.message
    if isinstance(error, UserError):
        return Status.FAILED, str(error)
    # torch reports a failed host allocation as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return Status.FAILED, f"Out of memory: {error}"
    log.error("A question failed.", exc_info=error)
    return Status.FAILED, f"An unexpected error: {error!r}"
