"""ReKV: every block's KVs wait in host memory, and each layer retrieves its own blocks."""

import math

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.kv.base import Ballot, Footprint, Memory, Retrieval
from frameblend_ros.kv.block_store import BlockStore
from frameblend_ros.kv.search import Search
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.settings import Resolved
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.rows import Rows


class ReKv(Memory):
    @staticmethod
    def capacity(backbone: Backbone, settings: Resolved) -> int:
        if not settings.prefill_window:
            raise UserError("memory rekv needs a prefill_window of at least 1.")
        if settings.recompute_budget < backbone.block_tokens:
            raise UserError(
                f"memory rekv needs a recompute_budget of at least {backbone.block_tokens} tokens, "
                "to bring back a frame that has lost its KVs. To recompute no other, use "
                "recompute none."
            )
        return backbone.blocks_for(settings.retrieve_frames) * backbone.block_tokens

    def open(self, archive: Archive, blocks: list[int]) -> None:
        decoder = self.backbone.decoder
        self.store = BlockStore(self.backbone, archive, self.settings.host_budget_bytes)
        # Each block's mean raw key, in every layer.
        self.index = Rows((len(decoder.layers), decoder.kv_heads * decoder.head_size))
        for block in sorted(archive.saved("keys").intersection(blocks)):
            self.index.add([block], archive.tensor("keys", block)[None])
        self.loaded: list[list[int]] = []
        self.places = torch.empty(0, 1, dtype=torch.long, device=self.backbone.runtime.device)
        if self.window:
            self.window.clear()

    def append(self, block: int, embeddings: Tensor) -> None:
        assert self.window
        kv = self.window.prefill(embeddings).kv
        self.store.put(block, kv, embeddings)
        self.newest_keys = kv[:, :, 0].mean(1, dtype=torch.float32).flatten(1).cpu()
        self.index.add([block], self.newest_keys[None])

    def commit(self, block: int, redundant: bool) -> dict[str, Tensor]:
        assert self.window
        self.window.advance()
        if redundant:
            self.store.redundant.append(block)
        return {"keys": self.newest_keys, "embeddings": self.store.embeddings(block)}

    def retract(self, block: int) -> None:
        self.store.drop(block)
        self.index.drop([block])

    def blocks(self) -> np.ndarray:
        return self.index.ids()

    def retrieve(self, search: Search) -> Retrieval:
        layers = len(self.backbone.decoder.layers)
        self.loaded = []
        if search.decided:
            ballots = [self._choose(search, torch.zeros(len(search.blocks)))] * layers
        else:
            ballots = []
            rows = self.index.locate(search.blocks.numpy())
            for layer, query in self.context.probe(search.question):
                # Summing a group's queries first gives ReKV's score from a smaller index.
                scores = self.index.dot(rows, query.sum(1).flatten().cpu(), layer)
                ballots.append(self._choose(search, scores))
                self.loaded.append(self._present(ballots[-1], set()))
                self._fill(layer, self.loaded[-1], set())
        chosen = torch.cat([ballot.ids for ballot in ballots]).unique().tolist()
        cold = frozenset(block for block in chosen if block not in self.store.kvs)
        return Retrieval(ballots, self.block_tokens, cold)

    def load(self, retrieval: Retrieval, fresh: Tensor) -> None:
        coming = set(fresh.tolist())
        for layer, ballot in enumerate(retrieval.ballots):
            blocks = self._present(ballot, coming)
            if not self.loaded or blocks != self.loaded[layer]:
                self._fill(layer, blocks, coming)

    def _choose(self, search: Search, scores: Tensor) -> Ballot:
        scores = search.steer(scores[:, None], search.blocks[:, None])
        best = scores[:, 0].topk(min(search.limit, len(scores))).indices.sort().values
        return Ballot(search.blocks[best, None], scores[best])

    def _present(self, ballot: Ballot, coming: set[int]) -> list[int]:
        return [b for b in ballot.ids[:, 0].tolist() if b in self.store.kvs or b in coming]

    def _fill(self, layer: int, blocks: list[int], coming: set[int]) -> None:
        size = self.block_tokens
        slots = self.context.video(layer, len(blocks) * size).split(size)
        if wanted := [i for i, block in enumerate(blocks) if block not in coming]:
            sources = [self.store.kvs[blocks[i]][layer] for i in wanted]
            torch._foreach_copy_([slots[i] for i in wanted], sources, non_blocking=True)
        tokens = np.array(blocks, np.int64)[:, None] * size + np.arange(size)
        if len(self.places) != tokens.size:  # whole blocks, packed, in every layout
            self.places = torch.arange(tokens.size, device=self.backbone.runtime.device)[:, None]
        self.context.arrange(layer, torch.from_numpy(tokens).view(-1, 1), self.places)

    def embeddings(self, tokens: Tensor) -> Tensor:
        size = self.block_tokens
        runtime = self.backbone.runtime
        blocks, order = (tokens // size).unique_consecutive(return_inverse=True)
        parts = [self.store.embeddings(block) for block in blocks.tolist()]
        whole = torch.cat([part.to(runtime.device, non_blocking=True) for part in parts])
        return runtime.tensor(
            whole if len(whole) == len(tokens) else whole[order * size + tokens % size]
        )

    def footprint(self) -> Footprint:
        cold = (self.index.count - len(self.store.kvs)) * self.backbone.frames_per_block
        return Footprint(self.store.nbytes + self.index.nbytes, self.store.slack_bytes, cold)

    @property
    def least_bytes(self) -> int:
        backbone = self.backbone
        values = math.prod(backbone.decoder.kv_shape(backbone.block_tokens))
        return 4 * values * backbone.runtime.stored_dtype.itemsize

    def sizing(self) -> str:
        per_hour = 3600 * self.settings.fps / self.backbone.frames_per_block / 2**30
        kvs = self.store.kvs.item_bytes * per_hour
        embeddings = self.store.held_embeddings.item_bytes * per_hour
        budget = self.settings.host_budget_bytes / 2**30
        return (
            f"An hour of moving footage adds {kvs:.2f} GiB of KVs and {embeddings:.2f} GiB of "
            f"embeddings. The host budget of {budget:.2f} GiB holds both for "
            f"{budget / (kvs + embeddings):.1f} h, and embeddings for {budget / embeddings:.1f} h; "
            "then they go to disk."
        )

    def shrink(self) -> bool:
        return self.store.shrink()

    def forget(self) -> int | None:
        blocks = self.blocks()
        if len(blocks) < 3:
            return None
        # The hole that is smallest for its age, so that the old past thins out evenly.
        holes = (blocks[2:] - blocks[:-2]) / (blocks[-1] - blocks[1:-1])
        block = int(blocks[1 + holes.argmin()])
        self.retract(block)
        return block
