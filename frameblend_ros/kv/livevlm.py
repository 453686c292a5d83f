"""LiveVLM: each KV head keeps the tokens that video attends to, and retrieves them by page."""

import math

import torch
from torch import Tensor

from frameblend_ros.kv.base import Ballot, Retrieval
from frameblend_ros.kv.compressing import CompressingMemory, mean_attention
from frameblend_ros.kv.search import Search

PROTECTED_BLOCKS = 2
PAGE_TOKENS = 16
RETRIEVED_SHARE = 0.4


def spread_selection(scores: Tensor, count: int) -> Tensor:
    """Choose [count, heads] sorted rows: the best half, then the best from untouched buckets."""
    order = scores.argsort(dim=0, descending=True, stable=True)
    buckets = order // math.ceil(len(scores) / count)
    touched = torch.zeros_like(order).scatter_(0, buckets[: count // 2], 1)
    passed_over = touched.gather(0, buckets)  # these only top up, by score
    passed_over[: count // 2] = 0
    return order.gather(0, passed_over.argsort(dim=0, stable=True)[:count]).sort(dim=0).values


class LiveVlm(CompressingMemory):
    per_head = True

    def compress(self, length: int) -> None:
        prefix = self.backbone.prefix
        protected = PROTECTED_BLOCKS * self.block_tokens
        candidates = self.length - protected
        for layer, queries in enumerate(self.queries):
            keys = torch.cat([prefix.raw[layer, :, 0], self.kv[layer, :candidates, 0]])
            scores = mean_attention(queries, keys)[prefix.tokens :]
            newest = self.slots_within(layer, None)[candidates:]
            self.keep(layer, torch.cat([spread_selection(scores, length - protected), newest]))
        self.length = length

    def retrieve(self, search: Search) -> Retrieval:
        ballots = []
        for layer, query in self.context.probe(search.question):
            slots = self.slots_within(layer, search.blocks if search.bounded else None)
            slots, scores = self._choose_pages(
                layer, slots, query, 1 if search.steered else RETRIEVED_SHARE
            )
            self.show(layer, slots)
            tokens = self.context.tokens[layer].cpu()
            ballots.append(Ballot(tokens, search.steer(scores.cpu(), tokens // self.block_tokens)))
        return Retrieval(ballots, grain=1)

    def _choose_pages(
        self, layer: int, slots: Tensor, query: Tensor, share: float
    ) -> tuple[Tensor, Tensor]:
        """Return each head's best pages and newest slots, with a score for every slot."""
        pages = max(0, len(slots) - PROTECTED_BLOCKS * self.block_tokens) // PAGE_TOKENS
        paged = slots[: pages * PAGE_TOKENS]
        newest = slots[pages * PAGE_TOKENS :]
        if not int(share * pages):
            return newest, torch.zeros(newest.shape)
        keys = self.gather(layer, paged)[:, 0].unflatten(0, (pages, PAGE_TOKENS))
        scores = mean_attention(query.flatten(0, 1)[None], keys.mean(1, dtype=torch.float32))
        best = scores.topk(int(share * pages), dim=0).indices.sort(dim=0).values
        offsets = torch.arange(PAGE_TOKENS, device=best.device)[:, None]
        chosen = paged.gather(0, (best[:, None] * PAGE_TOKENS + offsets).flatten(0, 1))
        chosen_scores = scores.gather(0, best).repeat_interleave(PAGE_TOKENS, 0)
        newest_scores = scores.amax(0).expand_as(newest)
        return torch.cat([chosen, newest]), torch.cat([chosen_scores, newest_scores])
