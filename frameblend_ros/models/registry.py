"""The supported families, and the choice behind `model: auto`."""

import logging

from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.checkpoint import is_cached
from frameblend_ros.models.llava import LlavaOneVision
from frameblend_ros.models.qwen import QwenVl
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.smolvlm import SmolVlm

log = logging.getLogger(__name__)

# By the model_type in config.json.
BACKBONES: dict[str, type[Backbone]] = {
    "smolvlm": SmolVlm,
    "llava_onevision": LlavaOneVision,
    "qwen2_5_vl": QwenVl,
}

SMALLEST_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
# Largest first, each with the free GiB that it takes in 16 bits, caches and scene index included.
GPU_MODELS = (
    ("llava-hf/llava-onevision-qwen2-7b-ov-hf", 20),
    ("HuggingFaceTB/SmolVLM2-2.2B-Instruct", 9),
    ("HuggingFaceTB/SmolVLM2-500M-Video-Instruct", 3),
)


def choose_model(runtime: Runtime, prefer_cached: bool = True) -> str:
    """A robot may be offline, so one that is here beats a larger one that is not."""
    free_gib = runtime.free_bytes() / 2**30
    scale = runtime.dtype.itemsize / 2
    fitting = [name for name, gib in GPU_MODELS if runtime.cuda and gib * scale <= free_gib]
    fitting.append(SMALLEST_MODEL)
    name = next(filter(is_cached, fitting), fitting[0]) if prefer_cached else fitting[0]
    if name != fitting[0]:
        log.warning(
            "%s would fit, but is not downloaded. `frameblend download` fetches it.", fitting[0]
        )
    log.info("model auto: %s, for %s with %.1f GiB free", name, runtime.device, free_gib)
    return name
