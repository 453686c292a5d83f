"""Narrows a mission to the pictures worth showing the model."""

import re
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.memory.rows import Rows
from frameblend_ros.memory.search import standardised
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.records import Question
from frameblend_ros.settings import Settings

SAME_VIEW = 0.97  # cosine between scene vectors


class Focus(NamedTuple):
    pictures: np.ndarray  # sorted
    scores: Tensor | None = None  # by picture; None leaves the choice to the layers
    recent: int = 0  # this many of the newest must be shown
    present: bool = False  # the question is about the newest view


def focus_on(
    question: Question,
    pictures: np.ndarray,
    scenes: Rows,
    index: SceneIndex | None,
    settings: Settings,
) -> Focus:
    limit, recent = settings.retrieve_frames or 1, settings.recent_frames or 0
    if question.baseline == "uniform":
        return _newest_first(pictures[_evenly(len(pictures), limit)])
    if question.baseline == "recent":
        return _newest_first(pictures[-limit:])
    if settings.focus_context and re.search(
        r"\b(now|moment|this|in front of you)\b", question.text
    ):
        return _newest_first(pictures[-1:])
    if index is None:
        return Focus(pictures, recent=recent)
    scores = standardised(
        scenes.dot(scenes.locate(pictures), index.text_vector(question.text).cpu())
    )
    if not settings.focus_context:
        return Focus(pictures, scores, recent)
    best = scores.topk(min(3, len(scores))).indices.sort().values
    return Focus(pictures[best.numpy()], scores[best], recent)


def _newest_first(pictures: np.ndarray) -> Focus:
    return Focus(pictures, torch.linspace(0, 1, len(pictures)), present=True)


def _evenly(count: int, limit: int) -> np.ndarray:
    return np.unique(np.linspace(count - 1, 0, limit).round().astype(int))
