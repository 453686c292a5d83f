"""Turns a thing's name into what the two indexes need to look for it."""

import difflib
import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import safetensors.torch
import torch
from torch import Tensor

from frameblend_ros.models.region_codes import Query
from frameblend_ros.models.region_index import RegionIndex
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.questions.things import COMMON, RIVALS
from frameblend_ros.questions.words import COLOURS

# Cosines between the vectors of two names.
SYNONYM = 0.9  # in the detector
TRANSLATION = 0.905  # in the scene index


COMMON_WORDS = sorted({word for name in COMMON for word in name.split()})


class Target(NamedTuple):
    """Its tensors are on the host."""

    name: str
    region: Query
    rivals: Tensor  # [names, detector width]
    scene: Tensor  # [scene index width]
    colours: list[int]  # those of COLOURS that the name has


class Vocabulary:
    def __init__(self, scenes: SceneIndex, regions: RegionIndex) -> None:
        self.scenes = scenes
        self._tokenize = regions.tokenizer.tokenize
        self.region_vector = lru_cache(1024)(lambda name: regions.name_vector(name).cpu())
        self.query = lru_cache(1024)(lambda name: Query(self.region_vector(name).numpy()))
        self.scene_vector = lru_cache(1024)(lambda text: scenes.text_vector(text).cpu())
        self.rivals = _vectors(regions.name_vector, RIVALS)
        self.anything = _vectors(scenes.text_vector, RIVALS).mean(0)
        self.colours = _vectors(scenes.text_vector, [f"a {colour} object" for colour in COLOURS])

    def target(self, name: str) -> Target:
        region = self.region_vector(name)
        # In "orange" and "glass of red wine", no colour is the thing's own.
        adjectives = name.partition(" of ")[0].split()[:-1]
        colours = [number for number, colour in enumerate(COLOURS) if colour in adjectives[:3]]
        apart = self.rivals @ region < SYNONYM
        apart[(self.rivals @ region).argmin()] = True  # there must be one
        return Target(name, self.query(name), self.rivals[apart], self.scene_vector(name), colours)

    def spelt(self, name: str) -> str:
        """Mend a slip in a long word that the detector has never met, if a common word is near."""

        def mended(word: str) -> str:
            if len(word) < 6 or len(self._tokenize(word)) == 1:
                return word
            return next(iter(difflib.get_close_matches(word, COMMON_WORDS, 1, cutoff=0.87)), word)

        return " ".join(map(mended, name.split()))

    def in_english(self, name: str) -> str | None:
        """The common thing that a name in any language means, if there is one."""
        likeness, nearest = (self._common @ self.scene_vector(name)).max(0)
        return COMMON[nearest] if likeness >= TRANSLATION else None

    @cached_property
    def _common(self) -> Tensor:
        return _vectors(self.scenes.text_vector, COMMON)


def _vectors(encode: Callable[[str], Tensor], texts: list[str]) -> Tensor:
    """Encoding them takes seconds, so they are kept beside the downloaded models."""
    first = encode(texts[0]).cpu()  # differs with the model and its precision
    key = hashlib.sha256(first.numpy().tobytes() + repr(texts).encode()).hexdigest()
    path = Path(huggingface_hub.constants.HF_ASSETS_CACHE, "frameblend_ros", f"{key}.safetensors")
    with suppress(OSError, safetensors.SafetensorError):
        return safetensors.torch.load(path.read_bytes())["vectors"]
    vectors = torch.stack([encode(text).cpu() for text in texts])
    with suppress(OSError):  # it only saves time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(safetensors.torch.save({"vectors": vectors}))
    return vectors
