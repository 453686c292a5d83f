"""Narrows a mission to the keyframes worth showing the model.

A match is the scene index's own logit that a text describes a keyframe.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.search import standardised
from frameblend_ros.mission.indexes import SAME_SCENE, SAME_VIEW, Indexes
from frameblend_ros.settings import Resolved

OUTLINED = 0.8  # the cosine between scene vectors above which one line tells of both
NEAR_TIE = 1.5  # between matches
CONSIDERED = 512  # the most keyframes that are compared with each other


class Focus(NamedTuple):
    keyframes: np.ndarray  # sorted
    scores: Tensor | None = None  # by keyframe; None leaves the choice to the layers
    recent: int = 0  # this many of the newest must be shown
    latest: bool = False  # of a still view, its last frame is the one that counts


def newest(keyframes: np.ndarray, count: int) -> Focus:
    return Focus(keyframes[-count:], torch.linspace(0, 1, len(keyframes[-count:])), latest=True)


def evenly(keyframes: np.ndarray, count: int) -> Focus:
    rows = np.unique(np.linspace(len(keyframes) - 1, 0, count).round().astype(int))
    return Focus(keyframes[rows], torch.zeros(len(rows)))


def best_matches(
    keyframes: np.ndarray, matches: Tensor, indexes: Indexes, settings: Resolved, timeless: bool
) -> Focus:
    """`timeless` is for a question that could as well be about the view ahead as about the past."""
    recent = settings.recent_frames
    if timeless and matches[-1] >= matches.max() - NEAR_TIE:
        # "What is the man doing?" means the man in view, if he fits about as well as any.
        return newest(keyframes, max(1, recent))
    # The layers get twice what they can take, so that their own scores have a say.
    count = 2 * settings.retrieve_frames
    chosen = _distinct_matches(matches, indexes, keyframes, settings.match_margin, count)
    chosen = np.union1d(chosen, np.arange(max(0, len(keyframes) - recent), len(keyframes)))
    return Focus(keyframes[chosen], standardised(matches)[torch.from_numpy(chosen)], recent)


def _distinct_matches(
    matches: Tensor, indexes: Indexes, keyframes: np.ndarray, margin: float, count: int
) -> np.ndarray:
    """Go down the good matches, passing over each that looks like one already taken."""
    values, ranked = matches.topk(min(CONSIDERED, len(matches)))
    ranked = ranked[values >= values[0] - margin]
    views = indexes.scenes(keyframes[ranked.numpy()])
    taken: list[int] = []
    open_ = torch.ones(len(ranked), dtype=torch.bool)
    while open_.any() and len(taken) < count:
        taken.append(int(open_.byte().argmax()))
        open_ &= views @ views[taken[-1]] < SAME_VIEW
        open_[taken[-1]] = False
    return ranked[taken].numpy()


def varied(keyframes: np.ndarray, indexes: Indexes, count: int) -> Focus:
    """Keep taking the keyframe that best stands in for those that have no look-alike yet."""
    keyframes = evenly(keyframes, CONSIDERED).keyframes
    views = indexes.scenes(keyframes)
    likeness = views @ views.T
    weights = 1 / (likeness > SAME_SCENE).sum(1).clamp(min=1).sqrt()  # a long stay counts, but less
    covered = torch.zeros(len(keyframes))
    taken: list[int] = []
    while len(taken) < count and (covered < OUTLINED).any():
        taken.append(int(((likeness - covered).clamp(min=0) @ weights).argmax()))
        covered = torch.maximum(covered, likeness[taken[-1]])
    rows, order = np.unique(taken, return_index=True)
    return Focus(keyframes[rows], torch.from_numpy(-order / len(taken)).float())
