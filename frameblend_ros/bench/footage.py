"""Frames to time, and a quick way to lengthen a mission."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from unittest.mock import patch

import cv2
import numpy as np
import torch

from frameblend_ros.engine import Engine
from frameblend_ros.models.pixels import upload
from frameblend_ros.models.region_index import Regions
from frameblend_ros.records import Frame


def panning_pictures(count: int = 32) -> list[np.ndarray]:
    """A camera that sweeps over smooth noise, so that no frame is a still one."""
    noise = np.random.default_rng(0).integers(0, 256, (12, 16 + 4 * count, 3), np.uint8)
    scenery = cv2.resize(noise, None, fx=40, fy=40, interpolation=cv2.INTER_CUBIC)
    return [scenery[:, 160 * i : 160 * i + 640].copy() for i in range(count)]


def endless(pictures: list[np.ndarray], fps: float) -> Iterator[Frame]:
    return (Frame(rgb, i / fps) for i, rgb in enumerate(itertools.cycle(pictures)))


def fill_synthetically(engine: Engine, frames: Iterator[Frame], count: int) -> None:
    """Store `count` more frames without running the models: they repeat the last block's KVs.

    Their vectors are random, so a question must search them but still finds the real ones.
    """
    memory = engine.memory
    index, detector = engine.indexes
    embeddings = memory.backbone.decoder.embed([0] * memory.block_tokens)
    with ExitStack() as stack:
        stack.enter_context(patch.object(memory.backbone, "encode", lambda *_: embeddings))
        if memory.window:
            stack.enter_context(patch.object(memory.window, "step", lambda *_: None))
        if index:
            stack.enter_context(
                patch.object(index, "see", lambda _: torch.randn(index.width) * index.width**-0.5)
            )
        if detector:
            like = detector.regions(upload(panning_pictures(1)[0], detector.runtime))
            spread = like.vectors.std()

            def regions(_: torch.Tensor) -> Regions:
                return like._replace(vectors=torch.randn_like(like.vectors) * spread)

            stack.enter_context(patch.object(detector, "regions", regions))
        for frame in itertools.islice(frames, count):
            engine.observe(frame)
