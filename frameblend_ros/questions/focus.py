"""Narrows a mission to the keyframes worth showing the model.

A match is the scene index's own logit that a text describes a keyframe.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.search import standardised
from frameblend_ros.mission.indexes import SAME_SCENE, SAME_VIEW
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.questions.wording import SINGLE_VIEW, Scope, Wording
from frameblend_ros.settings import Resolved
from frameblend_ros.store.rows import Rows

NEAR_TIE = 1.5  # between matches
CONSIDERED = 512  # the most keyframes that are compared with each other


class Focus(NamedTuple):
    keyframes: np.ndarray  # sorted
    scores: Tensor | None = None  # by keyframe; None leaves the choice to the layers
    recent: int = 0  # this many of the newest must be shown
    latest: bool = False  # of a still view, its last frame is the one that counts
    match: float | None = None  # the best among the keyframes
    singly: bool = False  # the model describes each on its own


def newest(keyframes: np.ndarray, count: int) -> Focus:
    return Focus(keyframes[-count:], torch.linspace(0, 1, len(keyframes[-count:])), latest=True)


def evenly(keyframes: np.ndarray, count: int) -> Focus:
    rows = np.unique(np.linspace(len(keyframes) - 1, 0, count).round().astype(int))
    return Focus(keyframes[rows], torch.zeros(len(rows)))


def focus_on(
    text: str,
    wording: Wording,
    keyframes: np.ndarray,
    scenes: Rows,
    index: SceneIndex | None,
    settings: Resolved,
) -> Focus:
    limit = settings.retrieve_frames
    recent = settings.recent_frames
    scope = wording.scope
    if scope is Scope.WHOLE:
        return _overview(keyframes, scenes if index else None, limit, wording is SINGLE_VIEW)
    if scope is Scope.PRESENT:
        keyframes = keyframes[-max(1, recent) :]
    if index is None or (scope is Scope.PRESENT and not wording.sought):
        return (
            newest(keyframes, limit) if scope is Scope.PRESENT else Focus(keyframes, None, recent)
        )

    rows = scenes.locate(keyframes)
    matches = index.match(scenes.dot(rows, index.text_vector(wording.sought or text).cpu()))
    if not settings.focus_context:
        return Focus(keyframes, standardised(matches), recent)
    best = float(matches.max())
    if scope in (Scope.PRESENT, Scope.UNSTATED) and matches[-1] >= best - NEAR_TIE:
        # "What is the man doing?" means the man in view, if he fits about as well as any.
        return newest(keyframes, max(1, recent))._replace(match=best)
    if scope in (Scope.FIRST, Scope.LAST):
        good = keyframes[(matches >= best - NEAR_TIE).numpy()]
        end = good[-1:] if scope is Scope.LAST else good[:1]
        return Focus(end, torch.zeros(1), latest=scope is Scope.LAST, match=best)
    # The layers get twice what they can take, so that their own scores have a say.
    chosen = _distinct_matches(matches, scenes.values, rows, settings.match_margin, 2 * limit)
    chosen = np.union1d(chosen, np.arange(max(0, len(keyframes) - recent), len(keyframes)))
    return Focus(keyframes[chosen], standardised(matches)[chosen], recent, match=best)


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


def _overview(keyframes: np.ndarray, scenes: Rows | None, count: int, singly: bool) -> Focus:
    if scenes is None:
        return evenly(keyframes, count)._replace(singly=singly)
    if singly and len((each := _varied(keyframes, scenes, count, SAME_SCENE)).keyframes) > 1:
        return each._replace(singly=True)
    return _varied(keyframes, scenes, count, SAME_VIEW)


def _varied(keyframes: np.ndarray, scenes: Rows, count: int, alike: float) -> Focus:
    """Keep taking the keyframe that best stands in for those that have no look-alike yet."""
    keyframes = evenly(keyframes, CONSIDERED).keyframes
    views = scenes.get(keyframes)
    likeness = views @ views.T
    weights = 1 / (likeness > SAME_SCENE).sum(1).clamp(min=1).sqrt()  # a long stay counts, but less
    covered = torch.zeros(len(keyframes))
    taken: list[int] = []
    while len(taken) < count and (covered < alike).any():
        taken.append(int(((likeness - covered).clamp(min=0) @ weights).argmax()))
        covered = torch.maximum(covered, likeness[taken[-1]])
    rows, order = np.unique(taken, return_index=True)
    return Focus(keyframes[rows], torch.from_numpy(-order / len(taken)).float())
