"""Turns a retrieval into the context that the answer sees."""

import torch
from torch import Tensor

from frameblend_ros.kv import qts
from frameblend_ros.kv.base import Retrieval, Retriever
from frameblend_ros.kv.cacheblend import recompute_deviating
from frameblend_ros.kv.joint import recompute_jointly


def blend(
    memory: Retriever, retrieval: Retrieval, ranked: Tensor, rule: str, budget: int, ratio: float
) -> Tensor:
    """Recompute at most `budget` tokens. Under every rule, those with no KVs come first.

    `ratio` is the share that cacheblend takes. Returns which of the ranked ids are in the context.
    """
    grain = retrieval.grain
    chosen = qts.select(ranked, budget // grain, retrieval.cold, cold_only=rule != "qts")
    memory.load(retrieval, chosen)
    targets = (chosen[:, None] * grain + torch.arange(grain)).flatten()
    if len(targets):
        recompute_jointly(memory, targets)
    if rule == "cacheblend":
        recompute_deviating(memory, ratio, budget - len(targets))
    left_out = retrieval.cold - set(chosen.tolist())
    return ~torch.isin(ranked, torch.tensor(list(left_out), dtype=torch.long))
