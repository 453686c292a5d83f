"""ReKV: every block's KVs wait in host memory, and each layer retrieves its own blocks."""

import math

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.kv.base import Archive, Ballot, Footprint, Memory, Retrieval
from frameblend_ros.kv.block_store import BlockStore
from frameblend_ros.kv.search import Search
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.settings import Resolved
from frameblend_ros.store.rows import Rows

KEYS_SHARE = 0.25  # of the host budget. Beyond it the oldest blocks get a layer's mean score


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

    def open(self, archive: Archive) -> None:
        decoder = self.backbone.decoder
        budget = self.settings.host_budget_bytes
        self.store = BlockStore(self.backbone, archive, budget)
        # Each block's mean raw key, in every layer.
        shape = (len(decoder.layers), decoder.kv_heads * decoder.head_size)
        most = int(np.clip(KEYS_SHARE * budget / (4 * math.prod(shape)), 2, 2**20))
        self.index = Rows(most, shape, torch.float32)
        for block in archive.saved("keys")[-most:].tolist():
            if (keys := archive.tensor("keys", block)) is not None and keys.shape == shape:
                self.index.add([block], keys[None])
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

    def erase(self, blocks: np.ndarray) -> None:
        self.index.drop(blocks)
        for block in blocks.tolist():
            self.store.drop(block)
        # Later KVs attended to those blocks: by one window further in each layer.
        reach = len(self.index.values[0]) * math.ceil(
            self.settings.prefill_window / self.block_tokens
        )
        for block in list(self.store.kvs.slot_of):
            if np.diff(np.searchsorted(blocks, [block - reach, block])):
                self.store.kvs.drop(block)
        if self.window and len(blocks) and blocks[-1] + reach >= self.index.owners.max(initial=0):
            self.window.clear()

    def can_spare(self, blocks: np.ndarray) -> np.ndarray:
        """With no scene index, the keys are all that a block can be found by."""
        return np.full(len(blocks), self.settings.scene_index != "none")

    def holds(self, blocks: np.ndarray) -> np.ndarray:
        return blocks >= 0

    def retrieve(self, search: Search) -> Retrieval:
        layers = len(self.backbone.decoder.layers)
        self.loaded = []
        if search.decided:
            ballots = [self._choose(search, torch.zeros(len(search.blocks)))] * layers
        else:
            ballots = []
            keyed = torch.from_numpy(np.isin(search.blocks.numpy(), self.index.owners))
            rows = self.index.locate(search.blocks[keyed].numpy())
            for layer, query in self.context.probe(search.question):
                # Summing a group's queries first gives ReKV's score from a smaller index.
                own = self.index.dot(rows, query.sum(1).flatten().cpu(), layer)
                scores = own.mean().nan_to_num().repeat(len(keyed)).masked_scatter_(keyed, own)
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
        parts = []
        for block in blocks.tolist():
            self.context.poll()  # one that must be encoded again takes as long as a frame
            parts.append(self.store.embeddings(block).to(runtime.device, non_blocking=True))
        whole = torch.cat(parts)
        return runtime.tensor(
            whole if len(whole) == len(tokens) else whole[order * size + tokens % size]
        )

    def footprint(self) -> Footprint:
        store = self.store
        return Footprint(store.nbytes + self.index.nbytes, store.slack_bytes, len(store.kvs))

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
            "older frames are read from the journal or encoded again."
        )

    def shrink(self) -> bool:
        return self.store.shrink()
