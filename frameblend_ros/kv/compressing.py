"""What LiveVLM and HERMES share: a cache of bounded size on the device, which forgets."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.kv.base import Archive, Footprint, Memory
from frameblend_ros.kv.window import Prefilled
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.context import NO_TOKEN, Context
from frameblend_ros.settings import Resolved
from frameblend_ros.store.rows import Rows

MIN_BLOCKS = 4
HEADROOM = 8  # a compression frees this fraction of the budget, so that few frames pay for one
SNAPSHOT_BLOCKS = {"cpu": 64, "cuda": 512}  # as many as can be prefilled again in a few seconds
MAX_REPLAYED = 512  # blocks, when there is no snapshot


def mean_attention(queries: Tensor, keys: Tensor) -> Tensor:
    """How much queries [n, heads, size] attend to keys [slots, KV heads, size], unmasked.

    Returns [slots, KV heads]: the mean over the queries and over each group's heads.
    """
    _, kv_heads, size = keys.shape
    grouped = queries.float().transpose(0, 1).reshape(kv_heads, -1, size) * size**-0.5
    return (grouped @ keys.float().permute(1, 2, 0)).softmax(-1).mean(1).T


class CompressingMemory(Memory):
    """All layers hold `length` raw KVs in time order, but not those of the same tokens."""

    per_head = False  # each KV head keeps its own tokens

    @staticmethod
    def capacity(backbone: Backbone, settings: Resolved) -> int:
        least = backbone.prefix.tokens + MIN_BLOCKS * backbone.block_tokens
        if settings.cache_budget < least:
            raise UserError(f"memory {settings.memory} needs a cache_budget of at least {least}.")
        return settings.cache_budget - backbone.prefix.tokens

    def __init__(self, backbone: Backbone, settings: Resolved, context: Context) -> None:
        super().__init__(backbone, settings, context)
        slots = self.capacity(backbone, settings)
        self.kv = backbone.decoder.new_cache(slots)
        shape = (len(self.kv), slots, backbone.decoder.kv_heads if self.per_head else 1)
        self.tokens = torch.empty(shape, dtype=torch.long, device=self.kv.device)
        self.places = torch.empty_like(self.tokens)
        self.queries = Prefilled.empty(backbone).queries  # of the newest block

    @abstractmethod
    def compress(self, length: int) -> None:
        """Shorten every layer to `length` slots."""

    def open(self, archive: Archive) -> None:
        self.archive = archive
        self.length = 0
        self.held = np.empty(0, np.int64)  # the blocks that still have a token in some layer
        runtime = self.backbone.runtime
        width = self.backbone.decoder.hidden_size
        fitting = self.settings.host_budget_bytes // (width * runtime.stored_dtype.itemsize)
        most = min(self.tokens.numel(), fitting) + self.block_tokens
        self.sources = Rows(most, (width,), runtime.stored_dtype)
        if self.window:
            self.window.clear()
        blocks = archive.saved("embeddings")
        for block in blocks[blocks >= self._restore_snapshot(blocks)][-MAX_REPLAYED:].tolist():
            if (embeddings := archive.tensor("embeddings", block)) is not None:
                self.append(block, runtime.tensor(embeddings))
                self.commit(block, redundant=False)

    def erase(self, blocks: np.ndarray) -> None:
        """Every layer must stay equally long, so the cache is built again."""
        if np.isin(blocks, self.held).any():
            self.open(self.archive)

    def can_spare(self, blocks: np.ndarray) -> np.ndarray:
        return ~self.holds(blocks)

    def append(self, block: int, embeddings: Tensor) -> None:
        # First, since a question may interrupt it, and must find the cache as it was.
        prefilled = self.window.prefill(embeddings) if self.window else None
        size = self.block_tokens
        grain = self.backbone.layout.grain
        offsets = torch.arange(size, device=self.kv.device)[:, None]
        new = slice(self.length, self.length + size)
        after = self.places[:, self.length - 1, None] // grain * grain + grain if self.length else 0
        self.tokens[:, new] = block * size + offsets
        self.places[:, new] = after + offsets
        self.length += size
        self.held = np.append(self.held, block)
        if prefilled:
            kv, self.queries = prefilled
            self.kv[:, new] = kv
        else:
            self._prefill_on_cache(embeddings, new)
        self.newest = embeddings.to("cpu", self.sources.values.dtype)
        self.sources.add(self._token_ids(block), self.newest)

    def commit(self, block: int, redundant: bool) -> dict[str, Tensor]:
        if self.window:
            self.window.advance()
        slots = self.kv.shape[1]
        if self.length + self.block_tokens > slots:
            self.compress(slots - max(self.block_tokens, slots // HEADROOM))
            live = self._live_tokens()
            self.sources.drop(np.setdiff1d(self.sources.ids(), live, assume_unique=True))
            self.held = np.unique(live // self.block_tokens)
        return {"embeddings": self.newest}

    def retract(self, block: int) -> None:
        self.length -= self.block_tokens
        self.held = self.held[:-1]
        self.sources.drop(self._token_ids(block))

    def snapshot(self, block: int) -> dict[str, Tensor] | None:
        if (block + 1) % SNAPSHOT_BLOCKS[self.kv.device.type]:
            return None
        state = {"kv": self.kv, "tokens": self.tokens, "places": self.places}
        state = {name: part[:, : self.length].cpu().clone() for name, part in state.items()}
        state["kv"] = state["kv"].to(self.backbone.runtime.stored_dtype)
        return {**state, "blocks": torch.tensor(block + 1)}

    def keep(self, layer: int, slots: Tensor) -> None:
        """Move a layer's chosen slots [kept, heads or 1] to its front."""
        self.kv[layer, : len(slots)] = self.gather(layer, slots)
        for table in (self.tokens, self.places):
            table[layer, : len(slots)] = table[layer].gather(0, slots)

    def gather(self, layer: int, slots: Tensor) -> Tensor:
        kv = self.kv[layer]
        return kv.gather(0, slots[:, None, :, None].expand(-1, *kv.shape[1:]))

    def slots_within(self, layer: int, blocks: Tensor | None) -> Tensor:
        """The slots [n, heads or 1] that hold tokens of these blocks; with None, all slots."""
        tokens = self.tokens[layer, : self.length]
        if blocks is None:
            return torch.arange(self.length, device=tokens.device)[:, None].expand_as(tokens)
        inside = torch.isin(tokens // self.block_tokens, blocks.to(tokens.device))
        # Heads must be equally long, so each gives its newest, as many as the poorest has.
        return inside.byte().argsort(dim=0, stable=True)[self.length - int(inside.sum(0).min()) :]

    def show(self, layer: int, slots: Tensor) -> None:
        """Put these slots in the layer's context."""
        self.context.video(layer, len(slots)).copy_(self.gather(layer, slots))
        whole = self.own_positions and len(slots) == self.length
        places = self.places[layer].gather(0, slots) if whole else None
        self.context.arrange(layer, self.tokens[layer].gather(0, slots), places)

    def holds(self, blocks: np.ndarray) -> np.ndarray:
        return np.isin(blocks, self.held)

    def embeddings(self, tokens: Tensor) -> Tensor:
        ids = tokens.numpy()
        size = self.block_tokens
        # Blocks are left to the archive oldest first.
        old = ids[ids < self.sources.ids()[0]] if self.sources.count else ids
        parts = [
            self.archive.embeddings(block)[old[old // size == block] % size]
            for block in np.unique(old // size).tolist()
        ]
        parts.append(self.sources.get(ids[len(old) :]))
        return torch.cat([self.backbone.runtime.tensor(part) for part in parts])

    def shrink(self) -> bool:
        ids = self.sources.ids()
        if len(ids):
            self.sources.drop(ids[ids // self.block_tokens == ids[0] // self.block_tokens])
        return bool(len(ids))

    def footprint(self) -> Footprint:
        return Footprint(self.sources.nbytes + self.least_bytes, blocks_held=len(self.held))

    @property
    def least_bytes(self) -> int:
        return 0 if self.kv.is_cuda else self.kv.nbytes

    def sizing(self) -> str:
        return (
            f"{self.settings.memory} keeps {self.settings.cache_budget} tokens a layer, in "
            f"{self.kv.nbytes / 2**30:.2f} GiB, and forgets the rest."
        )

    def _token_ids(self, block: int) -> np.ndarray:
        return np.arange(block * self.block_tokens, (block + 1) * self.block_tokens)

    def _live_tokens(self) -> np.ndarray:
        tokens = self.tokens[:, : self.length].unique().cpu().numpy()
        return tokens[tokens != NO_TOKEN]

    def _prefill_on_cache(self, hidden: Tensor, new: slice) -> None:
        """The frameworks' original prefill: a block attends to the whole compressed cache."""
        decoder = self.backbone.decoder
        context = self.context
        for layer in decoder.layers:
            qkv = layer.project(hidden)
            self.queries[layer.index] = qkv[-self.queries.shape[1] :, : decoder.heads]
            self.kv[layer.index, new] = decoder.raw_kv(qkv)
            if layer is decoder.layers[-1]:
                return
            self.show(layer.index, self.slots_within(layer.index, None))
            places = context.places[layer.index][new]
            rotation = context.rotation(
                places.repeat_interleave(decoder.heads // places.shape[1], 1)
            )
            queries = decoder.rotate(qkv[:, : decoder.heads], *rotation)
            hidden = layer.finish(hidden, context.attend(layer.index, queries))

    def _restore_snapshot(self, blocks: np.ndarray) -> int:
        """Return the first block that the snapshot lacks. One that no longer fits lacks all."""
        state = self.archive.snapshot()
        if not state or state["kv"].shape[1] > self.kv.shape[1] - self.block_tokens:
            return 0
        tokens = state["tokens"]
        after = int(state["blocks"])
        if not np.isin(tokens[tokens != NO_TOKEN].unique() // self.block_tokens, blocks).all():
            return 0  # it shows a frame that the journal does not hold
        self.length = state["kv"].shape[1]
        for name in ("kv", "tokens", "places"):
            getattr(self, name)[:, : self.length] = state[name]
        self.held = np.unique(self._live_tokens() // self.block_tokens)  # embeddings stay on disk
        return after
