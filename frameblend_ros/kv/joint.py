"""FrameBlend's recomputation: the targets go through the model together, and see each other."""

from collections.abc import Callable

import torch
from torch import Tensor

from frameblend_ros.kv.base import Retriever


def recompute_jointly(memory: Retriever, targets: Tensor) -> None:
    """Refresh sorted token ids in each layer of the context that already holds them."""
    context = memory.context
    decoder = memory.backbone.decoder
    hidden = memory.embeddings(targets)
    targets = targets.to(hidden.device, non_blocking=True)
    attend = joint_attention(memory, targets)
    for layer in decoder.layers:
        context.poll()
        qkv = layer.project(hidden)
        context.overwrite(layer.index, targets, decoder.raw_kv(qkv))
        if layer is not decoder.layers[-1]:  # nothing reads its output
            hidden = layer.finish(hidden, attend(layer.index, qkv))


def joint_attention(memory: Retriever, tokens: Tensor) -> Callable[[int, Tensor], Tensor]:
    """Causal attention over the prefix and these tokens alone, given a layer and their qkv."""
    backbone = memory.backbone
    context = memory.context
    decoder = backbone.decoder
    prefix = backbone.prefix
    device = tokens.device
    cache = prefix.rotated.new_empty(decoder.kv_shape(prefix.tokens + len(tokens))[1:])
    slots = torch.arange(prefix.tokens, len(cache), device=device)
    packed = context.rotation(backbone.layout.pack(tokens[:, None]))

    def attend(layer: int, qkv: Tensor) -> Tensor:
        own = memory.own_positions
        rotation = context.rotation(context.places_of(layer, tokens)) if own else packed
        cache[: prefix.tokens] = prefix.rotated[layer]
        queries = decoder.remember(qkv, rotation, cache, slots)
        return backbone.runtime.attention.causal_over_all(queries, cache)

    return attend
