"""What the indexes hold of each keyframe."""

import numpy as np
from torch import Tensor

from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Items
from frameblend_ros.store.rows import Rows

SAME_VIEW = 0.98  # cosines between scene vectors
SAME_SCENE = 0.88


class Indexes:
    def __init__(self, model: SceneIndex | None, archive: Archive, keyframes: set[int]) -> None:
        self.model = model
        self.scenes = Rows((model.width if model else 0,))
        for keyframe in sorted(archive.saved("scene") & keyframes):
            self.scenes.add([keyframe], archive.tensor("scene", keyframe)[None])
        self.last_scene: Tensor | None = None

    @property
    def nbytes(self) -> int:
        return self.scenes.nbytes

    def holds(self, keyframes: np.ndarray) -> np.ndarray:
        return np.isin(keyframes, self.scenes.owners) | (self.model is None)

    def see(self, picture: Tensor) -> Tensor | None:
        return self.model.picture_vector(picture) if self.model else None

    def add(self, keyframe: int, scene: Tensor | None) -> Items:
        if scene is None:
            return {}
        self.scenes.add([keyframe], scene.cpu()[None])
        return {("scene", keyframe): scene.cpu()}

    def repeats_the_last(self, scene: Tensor | None) -> bool:
        if scene is None:
            return False
        last = self.last_scene
        self.last_scene = scene.cpu()
        return last is not None and float(last @ self.last_scene) > SAME_VIEW

    def drop(self, keyframe: int) -> None:
        self.scenes.drop([keyframe])
