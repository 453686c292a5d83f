"""The published models' shapes, filled with random weights on the device."""

from collections.abc import Collection
from typing import Any

import transformers

from frameblend_ros.errors import UserError
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.random_weights import random_checkpoint
from frameblend_ros.models.registry import GPU_MODELS, SMALLEST_MODEL
from frameblend_ros.models.runtime import Runtime

LLAVA_7B = GPU_MODELS[0][0]


def sizes(width: int, mlp: int, layers: int, heads: int, **more: Any) -> dict[str, Any]:
    names = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
    return dict(zip(names, (width, mlp, layers, heads), strict=True), **more)


def _config(name: str) -> Any:
    if name == LLAVA_7B:
        text = {"model_type": "qwen2", "num_key_value_heads": 4, "vocab_size": 152128}
        vision = {"model_type": "siglip_vision_model", "vision_use_head": False}
        return transformers.LlavaOnevisionConfig(
            text_config=sizes(3584, 18944, 28, 28, **text),
            vision_config=sizes(1152, 4304, 26, 16, image_size=384, patch_size=14, **vision),
        )
    if name == SMALLEST_MODEL:
        text = {"model_type": "llama", "num_key_value_heads": 3, "vocab_size": 49280}
        return transformers.SmolVLMConfig(
            text_config=sizes(576, 1536, 30, 9, max_position_embeddings=8192, **text),
            vision_config=sizes(768, 3072, 12, 12, image_size=512, patch_size=16),
            scale_factor=4,
        )
    if "siglip" in name and name.endswith("base-patch16-224"):
        return transformers.SiglipConfig(text_config={"vocab_size": 256000})
    if name.endswith("owlvit-base-patch32"):
        return transformers.OwlViTConfig()
    raise UserError(f"--random-weights knows the shapes of {LLAVA_7B} and {SMALLEST_MODEL} only.")


def load_random(name: str, _model_types: Collection[str], runtime: Runtime) -> Checkpoint:
    checkpoint = random_checkpoint(_config(name), runtime.device, runtime.dtype)
    if checkpoint.model.config.model_type == "siglip":
        checkpoint.model.text_model.embeddings.token_embedding.cpu()  # where loading leaves it
    return checkpoint
