"""The first look: the stored regions that best fit a name."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.mission.indexes import Indexes
from frameblend_ros.models.region_codes import Query, vectors_of

SAME_OBJECT = 0.3  # the share of the smaller box that two boxes of one object have in common
SCENE_SHARE = 0.3  # of a frame's own logit, in ranking its regions
SHORTLIST = 4096  # keyframes whose regions are read whole
WHOLE_FRAMES = 16  # of those, that are there for their scene alone
LONGEST_SHORTLIST = 16384  # for a thing that is very often in view
ENDS = 1024  # the oldest and the newest likely keyframes, which settle "first" and "last"
LIKELY_MARGIN = 2.5  # logits below the shortlist's weakest


class Proposals(NamedTuple):
    """Each keyframe's best region, and its best one elsewhere."""

    logits: Tensor  # [keyframes, 2]
    records: np.ndarray  # the same shape


class Shortlist:
    """Chooses among a long mission's keyframes by their short codes. A short one keeps all."""

    def __init__(
        self, indexes: Indexes, keyframes: np.ndarray, query: Query, matches: np.ndarray
    ) -> None:
        """`matches` are the scene index's logits."""
        self._size = SHORTLIST
        self._scores = matches * SCENE_SHARE
        self.rows = np.arange(len(keyframes))
        if len(keyframes) > SHORTLIST:
            self._scores += indexes.rough_logits(keyframes, query)
            self.rows = np.union1d(_top(self._scores, SHORTLIST), _top(matches, WHOLE_FRAMES))

    def may_lack(self, present: np.ndarray) -> bool:
        """Whether the thing fills so much of it that it is likely to be in other keyframes too."""
        return len(self.rows) < len(self._scores) and bool(present.sum() > self._size // 4)

    def widen(self) -> bool:
        if self._size == LONGEST_SHORTLIST:
            return False
        self._size = LONGEST_SHORTLIST
        best = _top(self._scores, self._size)
        likely = np.flatnonzero(self._scores >= self._scores[best].min() - LIKELY_MARGIN)
        self.rows = np.unique(np.concatenate([self.rows, best, likely[:ENDS], likely[-ENDS:]]))
        return True


def _top(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(-scores, min(count, len(scores)) - 1)[:count]


def propose(indexes: Indexes, keyframes: np.ndarray, query: Query) -> Proposals:
    logits = []
    kept = []
    for records in indexes.scan(keyframes):
        scores = query.logits(records)
        rows = np.arange(len(records))
        first = scores.argmax(1)
        elsewhere = overlap(records["box"][rows, first, None], records["box"]) < SAME_OBJECT
        others = np.where(elsewhere, scores, -np.inf)
        best = np.stack([first, others.argmax(1)], 1)
        logits.append(np.stack([scores.max(1), others.max(1)], 1))
        kept.append(records[rows[:, None], best])
    return Proposals(torch.from_numpy(np.concatenate(logits)), np.concatenate(kept))


def directions(records: np.ndarray) -> Tensor:
    """Their products with each other are the regions' cosines."""
    return torch.from_numpy(vectors_of(records) / records["norm"][..., None].clip(min=1e-6))


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller of two boxes [..., 4] that lies in the other."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    smaller = np.minimum(area(first), area(second))
    return area(np.concatenate([low, high], -1)) / smaller.clip(min=1e-9)


def area(boxes: np.ndarray) -> np.ndarray:
    sides = (boxes[..., 2:] - boxes[..., :2]).clip(min=0)
    return sides[..., 0] * sides[..., 1]
