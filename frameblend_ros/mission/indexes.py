"""What the indexes hold of each keyframe: a scene vector, and regions. Both are read as needed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.models import region_codes
from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.models.region_index import Regions
from frameblend_ros.store.journal import Journal

# Cosines between scene vectors.
SAME_VIEW = 0.98
SAME_SCENE = 0.88
SCAN_KEYFRAMES = 64  # at once, so that their regions stay in a CPU's cache
CHECKED_KEYFRAMES = 8192  # checksums would double a longer scan. What it chooses is checked


class Indexed(NamedTuple):
    """One picture's outputs, which a GPU may still be computing."""

    scene: Tensor | None
    regions: Regions | None


class Indexes:
    def __init__(self, models: IndexModels, journal: Journal) -> None:
        self.models = models
        self._scenes, self._codes, self._rests = map(journal.shelf, ("scenes", "codes", "regions"))
        self._scene = np.dtype([("vector", "<f2", models.scenes.width if models.scenes else 0)])
        self._last_scenes: dict[str, Tensor] = {}  # by camera

    def has_scene(self, keyframes: np.ndarray) -> np.ndarray:
        """True also where there is no such index, since then nothing is lacking."""
        return self._scenes.holds(keyframes) | (self.models.scenes is None)

    def has_regions(self, keyframes: np.ndarray) -> np.ndarray:
        held = self._codes.holds(keyframes) & self._rests.holds(keyframes)
        return held | (self.models.regions is None)

    def see(self, picture: Tensor, scene: bool = True, regions: bool = True) -> Indexed:
        models = self.models
        return Indexed(
            models.scenes.picture_vector(picture) if models.scenes and scene else None,
            models.regions.regions(picture) if models.regions and regions else None,
        )

    def add(self, keyframe: int, seen: Indexed) -> None:
        if seen.scene is not None:
            self._scenes.put(keyframe, seen.scene.cpu().half().numpy().tobytes())
        if seen.regions:
            code, rest = region_codes.encode(*(part.cpu().numpy() for part in seen.regions))
            self._codes.put(keyframe, code)
            self._rests.put(keyframe, rest)

    def repeats_the_last(self, seen: Indexed, camera: str) -> bool:
        if seen.scene is None:
            return False
        last = self._last_scenes.get(camera)
        self._last_scenes[camera] = scene = seen.scene.cpu()
        return last is not None and float(last @ scene) > SAME_VIEW

    def scenes(self, keyframes: np.ndarray) -> Tensor:
        return torch.cat(list(self._scene_vectors(keyframes))).float()

    def cosines(self, keyframes: np.ndarray, texts: Tensor) -> Tensor:
        """`texts` is [width], or [width, texts], which adds a last axis."""
        # A product with one vector takes 16 bits as they are, which is 8x faster than widening.
        vectors = texts.reshape(len(texts), -1).T.half().contiguous()
        parts = self._scene_vectors(keyframes)
        cosines = torch.cat([torch.stack([part @ one for one in vectors], 1) for part in parts])
        return cosines.float().nan_to_num_().view(-1, *texts.shape[1:])

    def scan(self, keyframes: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the keyframes' regions [keyframes, regions], a few at a time."""
        code, rest, whole = self._layouts
        for start in range(0, len(keyframes), SCAN_KEYFRAMES):
            part = keyframes[start : start + SCAN_KEYFRAMES]
            codes = np.concatenate(list(self._codes.rows(part, code)))
            rests = np.concatenate(list(self._rests.rows(part, rest)))
            yield region_codes.joined(codes, rests, whole)

    def rough_logits(self, keyframes: np.ndarray, query: region_codes.Query) -> np.ndarray:
        """Each keyframe's best, by the short codes."""
        parts = self._codes.rows(keyframes, self._layouts[0], checked=False)
        return np.concatenate([query.rough_logits(codes).max(1) for codes in parts])

    @property
    def _layouts(self) -> tuple[np.dtype, np.dtype, np.dtype]:
        assert self.models.regions
        return region_codes.layouts(self.models.regions.count, self.models.regions.width)

    def _scene_vectors(self, keyframes: np.ndarray) -> Iterator[Tensor]:
        for rows in self._scenes.rows(keyframes, self._scene, len(keyframes) <= CHECKED_KEYFRAMES):
            yield torch.from_numpy(rows["vector"])
