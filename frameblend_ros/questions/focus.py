"""Narrows a mission to the pictures worth showing the model.

A match is the scene index's own logit that a text describes a picture.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.search import standardised
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.questions.wording import SINGLE_VIEW, Scope, Wording
from frameblend_ros.settings import Settings
from frameblend_ros.store.rows import Rows

SAME_VIEW, SAME_SCENE = 0.98, 0.88  # cosines between scene vectors
NEAR_TIE = 1.5  # between matches
CONSIDERED = 512  # the most pictures that are compared with each other


class Focus(NamedTuple):
    pictures: np.ndarray  # sorted
    scores: Tensor | None = None  # by picture; None leaves the choice to the layers
    recent: int = 0  # this many of the newest must be shown
    latest: bool = False  # of a still view, its last sighting is the one that counts
    match: float | None = None  # the best among the pictures
    singly: bool = False  # the model describes each on its own


def newest(pictures: np.ndarray, count: int) -> Focus:
    return Focus(pictures[-count:], torch.linspace(0, 1, len(pictures[-count:])), latest=True)


def evenly(pictures: np.ndarray, count: int) -> Focus:
    rows = np.unique(np.linspace(len(pictures) - 1, 0, count).round().astype(int))
    return Focus(pictures[rows], torch.zeros(len(rows)))


def focus_on(
    text: str,
    wording: Wording,
    pictures: np.ndarray,
    scenes: Rows,
    index: SceneIndex | None,
    settings: Settings,
) -> Focus:
    limit, recent, scope = settings.retrieve_frames or 1, settings.recent_frames or 0, wording.scope
    if scope is Scope.WHOLE:
        return _overview(pictures, scenes if index else None, limit, wording is SINGLE_VIEW)
    if scope is Scope.PRESENT:
        pictures = pictures[-max(1, recent) :]
    if index is None or (scope is Scope.PRESENT and not wording.sought):
        return newest(pictures, limit) if scope is Scope.PRESENT else Focus(pictures, None, recent)

    rows = scenes.locate(pictures)
    matches = index.match(scenes.dot(rows, index.text_vector(wording.sought or text).cpu()))
    if not settings.focus_context:
        return Focus(pictures, standardised(matches), recent)
    best = float(matches.max())
    if scope in (Scope.PRESENT, Scope.UNSTATED) and matches[-1] >= best - NEAR_TIE:
        # "What is the man doing?" means the man in view, if he fits about as well as any.
        return newest(pictures, max(1, recent))._replace(match=best)
    if scope in (Scope.FIRST, Scope.LAST):
        good = pictures[(matches >= best - NEAR_TIE).numpy()]
        end = good[-1:] if scope is Scope.LAST else good[:1]
        return Focus(end, torch.zeros(1), latest=scope is Scope.LAST, match=best)
    # The layers get twice what they can take, so that their own scores have a say.
    chosen = _distinct_matches(matches, scenes.values, rows, settings.match_margin or 0, 2 * limit)
    chosen = np.union1d(chosen, np.arange(max(0, len(pictures) - recent), len(pictures)))
    return Focus(pictures[chosen], standardised(matches)[chosen], recent, match=best)


def _distinct_matches(
    matches: Tensor, vectors: Tensor, rows: Tensor, margin: float, count: int
) -> np.ndarray:
    """Go down the good matches, passing over each that looks like one already taken."""
    values, ranked = matches.topk(min(CONSIDERED, len(matches)))
    ranked = ranked[values >= values[0] - margin]
    views = vectors[rows[ranked]]
    taken: list[int] = []
    open_ = torch.ones(len(ranked), dtype=torch.bool)
    while open_.any() and len(taken) < count:
        taken.append(int(open_.byte().argmax()))
        open_ &= views @ views[taken[-1]] < SAME_VIEW
        open_[taken[-1]] = False
    return ranked[taken].numpy()


def _overview(pictures: np.ndarray, scenes: Rows | None, count: int, singly: bool) -> Focus:
    if scenes is None:
        return evenly(pictures, count)._replace(singly=singly)
    if singly and len((each := _varied(pictures, scenes, count, SAME_SCENE)).pictures) > 1:
        return each._replace(singly=True)
    return _varied(pictures, scenes, count, SAME_VIEW)


def _varied(pictures: np.ndarray, scenes: Rows, count: int, alike: float) -> Focus:
    """Keep taking the picture that best stands in for those that have no look-alike yet."""
    pictures = evenly(pictures, CONSIDERED).pictures
    views = scenes.get(pictures)
    likeness = views @ views.T
    weights = 1 / (likeness > SAME_SCENE).sum(1).clamp(min=1).sqrt()  # a long stay counts, but less
    covered = torch.zeros(len(pictures))
    taken: list[int] = []
    while len(taken) < count and (covered < alike).any():
        taken.append(int(((likeness - covered).clamp(min=0) @ weights).argmax()))
        covered = torch.maximum(covered, likeness[taken[-1]])
    rows, order = np.unique(taken, return_index=True)
    return Focus(pictures[rows], torch.from_numpy(-order / len(taken)).float())
