"""Gathers keyframes into blocks, and feeds those to the memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from frameblend_ros.kv.base import Memory
from frameblend_ros.mission.blocks import Blocks


class Prefill:
    def __init__(self, memory: Memory, archive: Blocks, block: int, saving: bool) -> None:
        self.memory = memory
        self.backbone = memory.backbone
        self.archive = archive
        self.block = block  # the one that is being filled
        self.saving = saving  # for a later run, which alone needs keys and snapshots
        self.waiting: list[Tensor] = []  # pictures whose block is not yet full

    def start(self, picture: Tensor, t: float) -> None:
        """A GPU returns at once, and works on. `finish` must follow, once it is done."""
        self.waiting.append(picture.clone() if self.backbone.frames_per_block > 1 else picture)
        if len(self.waiting) == self.backbone.frames_per_block:
            self._append(t)

    def finish(self, redundant: bool) -> None:
        if self.waiting:
            return
        for kind, part in self.memory.commit(self.block, redundant).items():
            if self.saving or kind == "embeddings":
                self.archive.save(kind, self.block, part)
        if self.saving and (state := self.memory.snapshot(self.block)):
            self.archive.save_snapshot(self.block, state)
        self.block += 1

    def close_block(self, t: float) -> None:
        """Let a picture go without its partner, as the next comes from another camera."""
        if self.waiting:
            self._append(t)
            self.backbone.runtime.wait()
            self.finish(redundant=False)

    def abandon_block(self) -> None:
        self.waiting = []
        self.block += 1

    @contextmanager
    def up_to_date(self, now: float) -> Iterator[None]:
        """Lend the memory a block for the pictures that still wait for a partner."""
        if not self.waiting:
            yield
            return
        self.memory.append(self.block, self.backbone.encode(self.waiting, now))
        try:
            yield
        finally:
            self.backbone.runtime.wait()
            self.memory.retract(self.block)

    def _append(self, t: float) -> None:
        members, self.waiting = self.waiting, []
        self.memory.append(self.block, self.backbone.encode(members, t))
