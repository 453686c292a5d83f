"""The text before the video. It is the attention sink, and its KVs are computed once."""

import torch

from frameblend_ros.models.attention import whole
from frameblend_ros.models.decoder import Decoder


class Prefix:
    def __init__(self, decoder: Decoder, ids: list[int]) -> None:
        self.tokens = len(ids)
        self.raw = decoder.new_cache(self.tokens)
        self.rotated = decoder.new_cache(self.tokens)
        runtime = decoder.runtime
        self.bounds = whole(self.tokens, runtime.device)
        slots = torch.arange(self.tokens, device=runtime.device)
        rotation = decoder.rope.at(slots[:, None, None])
        hidden = decoder.embed(ids)
        for layer, raw, rotated in zip(decoder.layers, self.raw, self.rotated, strict=True):
            qkv = layer.project(hidden)
            raw.copy_(decoder.raw_kv(qkv))
            queries = decoder.remember(qkv, rotation, rotated, slots)
            hidden = layer.finish(hidden, runtime.attention.causal(queries, rotated, self.bounds))
