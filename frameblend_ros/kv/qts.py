"""Query-aware target selection: recompute what the most layers retrieved."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.base import Ballot


class Tally(NamedTuple):
    """Every id that got a vote, best first."""

    ids: Tensor
    votes: Tensor


def tally(ballots: list[Ballot]) -> Tally:
    """Rank by votes, then by the sum of each voter's min-max normalised scores, then by time."""
    cast = [ballot for ballot in ballots if len(ballot.ids)]
    ids = torch.cat([ballot.ids.flatten() for ballot in cast]).numpy()
    scores = torch.cat([_normalised(ballot.scores).flatten() for ballot in cast]).numpy()
    chosen, voted_for, votes = np.unique(ids, return_inverse=True, return_counts=True)
    order = np.lexsort((chosen, -np.bincount(voted_for, scores), -votes))
    return Tally(torch.from_numpy(chosen[order]), torch.from_numpy(votes[order]))


def select(ranked: Tensor, count: int, cold: frozenset[int], cold_only: bool = False) -> Tensor:
    """Take the best ids, in time order. Cold ones go first, as they have no other way in."""
    is_cold = torch.isin(ranked, torch.tensor(list(cold), dtype=torch.long))
    queue = ranked[is_cold] if cold_only else torch.cat([ranked[is_cold], ranked[~is_cold]])
    return queue[:count].sort().values


def _normalised(scores: Tensor) -> Tensor:
    low, high = scores.aminmax(dim=0)
    return (scores - low) / (high - low).clamp(min=1e-12)
