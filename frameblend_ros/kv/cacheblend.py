"""CacheBlend: recompute the tokens whose values change most once they see each other."""

import torch
from torch import Tensor

from frameblend_ros.kv.base import Retriever
from frameblend_ros.kv.joint import joint_attention
from frameblend_ros.models.context import NO_TOKEN


def recompute_deviating(memory: Retriever, ratio: float, budget: int) -> Tensor:
    """Refresh part of the context, and return those token ids. Layer 1's tokens compete."""
    context = memory.context
    decoder = memory.backbone.decoder
    held = context.tokens[1]
    pool = held[held != NO_TOKEN].unique()
    count = min(int(ratio * len(pool)), budget)
    if not count:
        return pool[:0]
    first, second = decoder.layers[:2]
    hidden = memory.embeddings(pool.cpu())
    attend = joint_attention(memory, pool)
    hidden = first.finish(hidden, attend(0, first.project(hidden)))
    qkv = second.project(hidden)
    deviation = _deviation(pool, decoder.raw_kv(qkv)[:, 1], held, context.video(1)[:, 1])
    rows = deviation.topk(count).indices.sort().values
    context.overwrite(1, pool, decoder.raw_kv(qkv))

    targets = pool[rows]
    hidden = hidden[rows]
    qkv = qkv[rows]
    for layer, following in zip(decoder.layers[1:], decoder.layers[2:], strict=False):
        context.poll()
        if len(targets) > len(context.tokens[layer.index]):  # it kept little of a narrow span
            attended = joint_attention(memory, targets)(layer.index, qkv)
        else:
            rotation = context.rotation(context.places_of(layer.index, targets))
            queries = decoder.rotate(qkv[:, : decoder.heads], *rotation)
            attended = context.attend(layer.index, queries)
        hidden = layer.finish(hidden, attended)
        qkv = following.project(hidden)
        context.overwrite(following.index, targets, decoder.raw_kv(qkv))
    return targets


def _deviation(pool: Tensor, fresh: Tensor, held: Tensor, cached: Tensor) -> Tensor:
    """Each pool token's squared change in value, summed over the heads that hold it."""
    rows = torch.searchsorted(pool, held).expand(cached.shape[:2])
    change = fresh.gather(0, rows[..., None].expand_as(cached)).float() - cached
    per_slot = change.square().sum(-1) * (held != NO_TOKEN)
    return per_slot.new_zeros(len(pool)).index_add_(0, rows.flatten(), per_slot.flatten())
