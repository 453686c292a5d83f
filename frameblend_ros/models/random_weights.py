"""transformers' real classes with random weights, for benchmarks and tests with no download."""

from typing import Any

import tokenizers
import torch
import transformers

from frameblend_ros.models.checkpoint import Checkpoint, model_class

CONTROL_TOKENS = [
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<end_of_utterance>", "<image>", "<video>"),
    *("<fake_token_around_image>", "<global-img>", "<|vision_start|>", "<|vision_end|>"),
]
# Enough for prompts to be about as many tokens as they really are.
WORDS = """system user assistant User Assistant You are a helpful assistant provided the following
series of frames from video Frame What Where Who Did you see colour was is on in to it and box door
Describe present scene detail its objects small actions layout Summarise story main people events
changes over time theme left right table robot"""


def make_tokenizer() -> Any:
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        initial_alphabet=byte_level.alphabet(), special_tokens=CONTROL_TOKENS, show_progress=False
    )
    tokenizer.train_from_iterator([f"{word} {word}" for word in WORDS.split()], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token=CONTROL_TOKENS[0]
    )


def random_checkpoint(
    config: Any, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32
) -> Checkpoint:
    torch.manual_seed(0)
    with torch.device(device):
        model = model_class(config)._from_config(config, dtype=dtype).eval()
    return Checkpoint(model, make_tokenizer(), {"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
