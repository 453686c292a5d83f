"""The visual memory: `observe` frames, and `ask` about them. It imports nothing of ROS."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from frameblend_ros.engine import resolution
from frameblend_ros.engine.warm_up import warm_up
from frameblend_ros.errors import UserError
from frameblend_ros.kv.registry import MEMORIES
from frameblend_ros.mission.mission import Mission
from frameblend_ros.models import scene_index
from frameblend_ros.models.checkpoint import Loader, load_checkpoint
from frameblend_ros.models.context import Context
from frameblend_ros.models.registry import BACKBONES
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.questions.answering import Answering, Refusal
from frameblend_ros.records import Answer, Frame, MissionStats, Question, Status
from frameblend_ros.settings import Settings
from frameblend_ros.store.journal import Journal

log = logging.getLogger(__name__)


class Engine:
    """Use it from one thread. Settings that cannot work raise UserError."""

    @torch.inference_mode()
    def __init__(
        self, settings: Settings, read_only: bool = False, load: Loader = load_checkpoint
    ) -> None:
        """With a `mission_dir`, resume the mission there. `read_only` only asks about it."""
        self.read_only = read_only
        runtime = Runtime(settings.device, settings.dtype, settings.fast_cuda)
        saving = settings.mission_dir not in ("", "none")
        self.journal = (
            Journal(Path(settings.mission_dir).expanduser(), read_only) if saving else None
        )
        try:
            saved = self.journal.identity if self.journal else {}
            self._load(resolution.before_loading(settings, saved, runtime), runtime, load)
            if runtime.cuda:
                warm_up(self.memory, self.index)
            self._begin()
        except BaseException as error:
            if self.journal:
                self.journal.close()
            if isinstance(error, torch.OutOfMemoryError):
                advice = "Choose a smaller model or smaller budgets."
                raise UserError(f"{runtime.device} ran out of memory. {advice}") from error
            raise
        self._log_sizing()

    @torch.inference_mode()
    def observe(self, frame: Frame) -> None:
        """Remember one sampled frame. The first is at mission time 0."""
        self._require_writable()
        if fault := frame.fault():
            raise UserError(fault)
        started = time.perf_counter()
        self.mission.observe(frame)
        self.observing_seconds += time.perf_counter() - started
        self.observed += not frame.glance

    @torch.inference_mode()
    def ask(
        self,
        question: Question | str,
        on_text: Callable[[str], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        """Answer, passing text to `on_text` as it comes. The mission is left as it was."""
        asked = Question(question) if isinstance(question, str) else question
        answering = Answering(self.mission, asked)
        try:
            answering.run(on_text or (lambda _: None), cancelled or (lambda: False))
        except Refusal as refusal:
            return replace(answering.answer, status=refusal.status, message=refusal.message)
        except Exception as error:  # a question changes nothing, so the next one may well work
            return replace(answering.answer, status=Status.FAILED, message=_reason(error))
        return answering.answer

    @torch.inference_mode()
    def reset(self) -> None:
        """Start a new mission. A saved one moves to `earlier`, inside its folder."""
        self._require_writable()
        self.mission.archive.close()
        if self.journal:
            self.journal.set_aside()
        self._begin()

    def stats(self) -> MissionStats:
        mission = self.mission
        timeline = self.mission.timeline
        remembered = len(mission.remembered(np.array(timeline.keyframes, np.int64)))
        return MissionStats(
            frames=timeline.sampled,
            still_frames=timeline.still,
            seconds=timeline.now,
            ms_per_frame=1000 * self.observing_seconds / max(1, self.observed),
            host_bytes=mission.nbytes,
            host_budget_bytes=self.settings.host_budget_bytes,
            frames_without_kvs=self.memory.footprint().frames_without_kvs,
            frames_forgotten=timeline.sampled - timeline.still - remembered,
            mission_dir=str(self.journal.folder) if self.journal else "",
            storage_fault=mission.archive.fault,
        )

    def close(self) -> None:
        """Finish writing the journal."""
        self.mission.archive.close()
        if self.journal:
            self.journal.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_writable(self) -> None:
        if self.read_only:
            raise UserError("This mission was opened only for questions.")

    def _load(self, given: Settings, runtime: Runtime, load: Loader) -> None:
        checkpoint = load(given.model, BACKBONES, runtime)
        backbone = BACKBONES[checkpoint.model.config.model_type](checkpoint, runtime, given.fps)
        del checkpoint  # the backbone has its own copy of the weights
        self.settings = settings = resolution.resolve(given, backbone)
        context = Context(backbone, *resolution.context_sizes(settings, backbone))
        self.memory = MEMORIES[settings.memory](backbone, settings, context)
        resolution.check_host_budget(settings, self.memory)
        self.index = None
        if settings.scene_index != "none":
            checkpoint = load(settings.scene_index, scene_index.MODEL_TYPES, runtime)
            self.index = scene_index.SceneIndex(checkpoint, runtime)

    def _begin(self) -> None:
        if self.journal:
            self.journal.begin(
                resolution.identity_of(self.settings), self.memory.backbone.frames_per_block
            )
        self.mission = Mission(self.memory, self.index, self.journal)
        self.observed = 0
        self.observing_seconds = 0.0

    def _log_sizing(self) -> None:
        settings = self.settings
        log.info("%s is ready on %s in %s", settings.model, settings.device, settings.dtype)
        log.info(self.memory.sizing())


def _reason(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    # torch reports a failed host allocation as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return f"Out of memory: {error}"
    log.error("A question failed.", exc_info=error)
    return f"An unexpected error: {error!r}"
