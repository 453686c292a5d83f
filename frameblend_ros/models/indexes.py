"""The models that index each keyframe."""

from typing import NamedTuple

from frameblend_ros.models.region_index import RegionIndex
from frameblend_ros.models.scene_index import SceneIndex


class IndexModels(NamedTuple):
    scenes: SceneIndex | None = None
    regions: RegionIndex | None = None  # only beside a scene index, which takes the second look
