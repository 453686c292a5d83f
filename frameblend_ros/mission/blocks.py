"""Blocks' embeddings and keys, from the journal or, once that has shed them, from the keyframes."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import safetensors.torch
from torch import Tensor

from frameblend_ros.kv.base import Archive
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.pixels import upload
from frameblend_ros.store.shelf import Missing


class Blocks(Archive):
    def __init__(
        self, timeline: Timeline, backbone: Backbone, picture: Callable[[int], np.ndarray]
    ) -> None:
        self._timeline = timeline
        self._journal = timeline.journal
        self._backbone = backbone
        self._picture = picture

    def saved(self, kind: str) -> np.ndarray:
        blocks = self._timeline.blocks_of(self._timeline.keyframes)
        return np.intersect1d(self._journal.shelf(kind).ids, blocks)

    def tensor(self, kind: str, block: int) -> Tensor | None:
        return self._load(kind, block).get("value")

    def embeddings(self, block: int) -> Tensor:
        if (saved := self.tensor("embeddings", block)) is not None:
            return saved
        timeline = self._timeline
        keyframes = timeline.keyframes_with(block)
        sound = keyframes[self._journal.shelf("pictures").holds(keyframes)].tolist()
        if not sound:
            raise Missing(f"The pictures of block {block} are damaged.")
        backbone = self._backbone
        members = sound[-backbone.frames_per_block :]
        pictures = [upload(self._picture(keyframe), backbone.runtime) for keyframe in members]
        t = float(timeline.times[(timeline.shown == members[-1]).argmax()])
        return backbone.encode(pictures, t).clone()

    def snapshot(self) -> dict[str, Tensor] | None:
        ids = self._journal.shelf("snapshots").ids
        return self._load("snapshots", int(ids[-1])) or None if len(ids) else None

    def save(self, kind: str, block: int, tensor: Tensor) -> None:
        self._journal.put(kind, block, safetensors.torch.save({"value": tensor.contiguous()}))

    def save_snapshot(self, block: int, state: dict[str, Tensor]) -> None:
        self._journal.put("snapshots", block, safetensors.torch.save(state))
        shelf = self._journal.shelf("snapshots")
        shelf.unlist(shelf.ids[shelf.ids != block])
        with suppress(OSError):  # the next flush reports a failing disk
            shelf.compact(damaged_too=True)

    def _load(self, kind: str, block: int) -> dict[str, Tensor]:
        with suppress(Missing, safetensors.SafetensorError):
            return safetensors.torch.load(self._journal.shelf(kind)[block])
        return {}
