"""The first look: the stored regions that best fit a name."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.mission.indexes import Indexes

SAME_OBJECT = 0.3  # the share of the smaller box that two boxes of one object have in common


class Proposals(NamedTuple):
    """Each keyframe's best region, and its best one elsewhere."""

    logits: Tensor  # [keyframes, 2]
    records: np.ndarray  # the same shape


def propose(indexes: Indexes, keyframes: list[int], name: Tensor) -> Proposals:
    logits = []
    kept = []
    for records in indexes.scan(keyframes):
        scores = region_logits(records, name)
        rows = np.arange(len(records))
        first = scores.argmax(1)
        elsewhere = overlap(records["box"][rows, first, None], records["box"]) < SAME_OBJECT
        others = np.where(elsewhere, scores, -np.inf)
        best = np.stack([first, others.argmax(1)], 1)
        logits.append(np.stack([scores.max(1), others.max(1)], 1))
        kept.append(records[rows[:, None], best])
    return Proposals(torch.from_numpy(np.concatenate(logits)), np.concatenate(kept))


def region_logits(records: np.ndarray, name: Tensor) -> np.ndarray:
    """`name` is [width], or [width, names], which adds a last axis."""
    products = (torch.from_numpy(records["vector"]).float() @ name).numpy()
    scalars = records if name.dim() == 1 else records[..., None]
    return products * scalars["scale"] + scalars["offset"]


def region_vectors(records: np.ndarray) -> Tensor:
    return torch.from_numpy(records["vector"] * records["scale"][..., None])


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller of two boxes [..., 4] that lies in the other."""
    first = first.astype(np.float32)
    second = second.astype(np.float32)
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    smaller = np.minimum(area(first), area(second))
    return area(np.concatenate([low, high], -1)) / smaller.clip(min=1e-9)


def area(boxes: np.ndarray) -> np.ndarray:
    sides = (boxes[..., 2:] - boxes[..., :2]).clip(min=0)
    return sides[..., 0] * sides[..., 1]
