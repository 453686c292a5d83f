"""Small random-weight checkpoints of transformers' real classes, saved as users would have them."""

import json

import numpy as np
import torch
import transformers

from frameblend_ros.models.random_weights import CONTROL_TOKENS, make_tokenizer, random_checkpoint
from frameblend_ros.records import Frame, Pose

FAMILIES = ("smolvlm", "llava", "qwen")
TOKEN = {token: index for index, token in enumerate(CONTROL_TOKENS)}
ENCODER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def config_of(family, layers=4):
    words = {"vocab_size": len(make_tokenizer()), "bos_token_id": 0, "eos_token_id": 0}
    text = {
        **words,
        "pad_token_id": None,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": layers,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 8192,
    }
    if family == "smolvlm":
        return transformers.SmolVLMConfig(
            text_config={**text, "model_type": "llama"},
            vision_config={**ENCODER, "image_size": 64, "patch_size": 8},
            scale_factor=2,
            image_token_id=TOKEN["<image>"],
            pad_token_id=0,
        )
    if family == "llava":
        tower = {"model_type": "siglip_vision_model", "vision_use_head": False}
        return transformers.LlavaOnevisionConfig(
            text_config={**text, "model_type": "qwen2"},
            vision_config={**ENCODER, **tower, "image_size": 60, "patch_size": 8},
            video_token_index=TOKEN["<video>"],
        )
    if family == "qwen":
        rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
        tower = {"depth": 2, "hidden_size": 32, "intermediate_size": 48, "num_heads": 2}
        return transformers.Qwen2_5_VLConfig(
            text_config={**text, "rope_parameters": rope, "max_position_embeddings": 32768},
            vision_config={
                **tower,
                "out_hidden_size": 64,
                "patch_size": 2,
                "window_size": 24,
                "tokens_per_second": 2,
                "fullatt_block_indexes": [1],
            },
            video_token_id=TOKEN["<video>"],
            vision_start_token_id=TOKEN["<|vision_start|>"],
            vision_end_token_id=TOKEN["<|vision_end|>"],
        )
    if family == "owlvit":
        return transformers.OwlViTConfig(
            text_config={**ENCODER, **words, "max_position_embeddings": 16},
            vision_config={**ENCODER, "image_size": 80, "patch_size": 8},
            projection_dim=32,
        )
    return transformers.SiglipConfig(
        text_config={**ENCODER, **words, "max_position_embeddings": 16},
        vision_config={**ENCODER, "image_size": 32, "patch_size": 8},
    )


def save_tiny_model(family, folder, **sizes):
    model, tokenizer, preprocessing = random_checkpoint(config_of(family, **sizes))
    # Fresh models have zero biases, unit norms and flat attention, which would hide mistakes.
    with torch.no_grad():
        for weight in model.parameters():
            weight += torch.randn_like(weight) * (0.1 if weight.dim() <= 2 else 0.02)
        # It says only letters, so that no answer is empty or stops early, whatever the seed gave.
        for token in range(len(tokenizer) if family in FAMILIES else 0):
            model.lm_head.weight[token] *= tokenizer.decode([token]).strip().isalpha()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return str(folder)


def picture(seed, size=(48, 64)):
    """Coloured tiles, different for each seed."""
    tiles = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return tiles.repeat(size[0] // 4, 0).repeat(size[1] // 4, 1)


def frames(count, first=0):
    """A robot that sees something new every 2 s, and drives along x at 1 m/s."""
    return [
        Frame(picture(i), 2.0 * i, (1000 + 2 * i) * 10**9, Pose(2.0 * i, 0, 0, frame_id="map"))
        for i in range(first, first + count)
    ]
