"""Gathers keyframes into blocks, and feeds those to the memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from frameblend_ros.kv.base import Intake
from frameblend_ros.mission import pictures
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.pixels import upload
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Items


class Prefill:
    def __init__(
        self, memory: Intake, backbone: Backbone, archive: Archive, blocks: list[int]
    ) -> None:
        """`blocks` has the block of each keyframe so far."""
        self.memory = memory
        self.backbone = backbone
        self.saving = archive.journal is not None
        self.waiting: list[Tensor] = []  # pictures whose block is not yet full
        highest = max(archive.saved("embeddings"), default=-1)
        self.block = max([highest, *blocks]) + 1  # the one that is being filled
        members = blocks.count(self.block - 1) if self.block - 1 > highest else 0
        if members and archive.saved("waiting") >= set(range(members)):
            self.block -= 1
            saved = (archive.read("waiting", place) for place in range(members))
            self.waiting = [upload(pictures.from_jpeg(jpeg), backbone.runtime) for jpeg in saved]

    def start(self, picture: Tensor, t: float) -> None:
        """A GPU returns at once, and works on. `finish` must follow, once it is done."""
        members = [*self.waiting, picture]
        if len(members) == self.backbone.frames_per_block:
            self.memory.append(self.block, self.backbone.encode(members, t))
            self.waiting = []
        else:
            self.waiting.append(picture.clone())

    def finish(self, rgb: np.ndarray, redundant: bool) -> Items:
        """Return what the journal needs."""
        if self.waiting:
            place = len(self.waiting) - 1
            return {("waiting", place): pictures.to_jpeg(rgb, quality=95)} if self.saving else {}
        block = self.block
        self.block += 1
        kept = self.memory.commit(block, redundant)
        return {(kind, block): part.clone() for kind, part in kept.items() if self.saving}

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
