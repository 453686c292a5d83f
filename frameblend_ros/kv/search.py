"""What a memory is asked to look for."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Search:
    question: Tensor  # embeddings of the bare question, on the device
    blocks: Tensor  # the sorted candidates, on the host
    limit: int  # the most blocks for one layer
    bounded: bool = False  # the memory holds blocks that are not candidates
    pinned: int = 0  # this many of the newest candidates outrank the rest
    prior: Tensor | None = None  # each candidate's standardised score from outside the model
    layer_weight: float = 1.0

    @property
    def steered(self) -> bool:
        return self.prior is not None

    @property
    def decided(self) -> bool:
        """No layer's own score could change what it is given."""
        return self.steered and (len(self.blocks) <= self.limit or not self.layer_weight)

    def steer(self, scores: Tensor, blocks: Tensor) -> Tensor:
        """Blend voters' own scores [n, voters] for things in these blocks with the prior."""
        if not len(scores):
            return scores
        if self.prior is not None:
            prior = self.prior[torch.searchsorted(self.blocks, blocks)]
            scores = prior + self.layer_weight * standardised(scores)
        if self.pinned:
            newest = blocks >= self.blocks[-self.pinned :][0]
            scores = torch.where(newest, scores.amax(0) + scores.std(0, correction=0) + 1, scores)
        return scores


def standardised(scores: Tensor) -> Tensor:
    spread, mean = torch.std_mean(scores, dim=0, correction=0)
    return (scores - mean) / (spread + 1e-9)
