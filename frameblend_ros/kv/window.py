"""Prefill with a short sliding window: each token sees the prefix and the tokens just before it."""

from typing import NamedTuple

import torch
from torch import Tensor

from frameblend_ros.models.attention import merge
from frameblend_ros.models.backbone import Backbone

SCORING_QUERIES = 32


class Prefilled(NamedTuple):
    """One block's unrotated tensors on the device. The next prefill overwrites them."""

    kv: Tensor  # [layers, block tokens, 2, KV heads, head size]
    queries: Tensor  # [layers, last few tokens, heads, head size]

    @classmethod
    def empty(cls, backbone: Backbone) -> "Prefilled":
        decoder = backbone.decoder
        kv = decoder.new_cache(backbone.block_tokens)
        tokens = min(SCORING_QUERIES, backbone.block_tokens)
        return cls(kv, kv.new_empty(len(kv), tokens, decoder.heads, decoder.head_size))


class Window:
    """Keys are rotated once, at their place in the whole stream: only distances matter to RoPE."""

    def __init__(self, backbone: Backbone, tokens: int) -> None:
        self.backbone = backbone
        self.tokens = tokens
        self.cache = backbone.decoder.new_cache(2 * (tokens + backbone.block_tokens))
        self.sinks = backbone.prefix.rotated.clone()
        self.prefilled = Prefilled.empty(backbone)
        self.step = backbone.runtime.graphed(self._step)
        self.merge = backbone.runtime.fused(merge)
        self.clear()

    def clear(self) -> None:
        self.seen = 0  # tokens in the stream
        self.end = 0  # the first free slot

    def prefill(self, embeddings: Tensor) -> Prefilled:
        """Compute a block's KVs. It joins the window only with `advance`."""
        prefix = self.backbone.prefix
        layout = self.backbone.layout
        count = len(embeddings)
        positions = layout.positions(torch.arange(self.seen, self.seen + count))
        if prefix.tokens + self.seen + count <= self.tokens:
            sinks = prefix.rotated
            sink_positions = positions
        else:  # as in ReKV, the prefix now stays one window away from every token
            far = layout.positions(torch.tensor(self.tokens - 1 - prefix.tokens)).max()
            sinks = prefix.raw
            sink_positions = far.expand_as(positions)
        self.sinks.copy_(sinks)
        bounds = torch.tensor([max(0, self.end - self.tokens + 1), self.end + count]).int()
        self.step(embeddings, torch.stack([positions, sink_positions]), bounds)
        return self.prefilled

    def advance(self) -> None:
        count = self.backbone.block_tokens
        self.seen += count
        self.end += count
        if self.end + count > self.cache.shape[1]:
            self.cache[:, : self.tokens] = self.cache[:, self.end - self.tokens : self.end]
            self.end = self.tokens

    def _step(self, hidden: Tensor, positions: Tensor, bounds: Tensor) -> None:
        decoder = self.backbone.decoder
        attention = self.backbone.runtime.attention
        rotation, sink_rotation = (decoder.rope.at(axes[:, None]) for axes in positions)
        slots = torch.arange(-len(hidden), 0, device=hidden.device) + bounds[1]
        kv, last_queries = self.prefilled
        for layer, cache, sinks in zip(decoder.layers, self.cache, self.sinks, strict=True):
            self.backbone.runtime.between_layers()
            qkv = layer.project(hidden)
            kv[layer.index] = decoder.raw_kv(qkv)
            last_queries[layer.index] = qkv[-last_queries.shape[1] :, : decoder.heads]
            if layer is decoder.layers[-1]:
                return  # nothing reads its output
            queries = decoder.remember(qkv, rotation, cache, slots)
            sink_queries = decoder.rotate(qkv[:, : decoder.heads], *sink_rotation)
            attended = self.merge(
                *attention.part(queries, cache, bounds, self.tokens),
                *attention.part(sink_queries, sinks, self.backbone.prefix.bounds, None),
            )
            hidden = layer.finish(hidden, attended)
