"""transformers' own forward pass on video, and a look at the engine's logits."""

import re

import numpy as np
import pytest
import torch
import transformers
from packaging.version import Version
from tiny_models import TOKEN

from frameblend_ros.models.pixels import upload
from frameblend_ros.questions.focus import Focus
from frameblend_ros.questions.recall import Recall
from frameblend_ros.records import Question, Status


def first_logits(engine, question):
    """The logits from which the engine chooses its answer's first token."""
    context = engine.memory.context
    seen = []
    extend = context.extend
    context.extend = lambda text: seen.append(extend(text).clone()) or seen[-1]
    answer = engine.ask(Question(question, max_tokens=1))
    del context.extend
    assert answer.status == Status.OK, answer.message
    return seen[0].float().cpu()


def retrieval_for(engine, question):
    """What the layers choose, with all the frames to choose from."""
    keyframes = np.array(engine.mission.timeline.keyframes)
    return Recall(engine.mission, question, Focus(engine.mission.remembered(keyframes))).retrieval


def relative_error(actual, expected):
    return float((actual - expected).norm() / expected.norm())


def transformers_inputs(engine, frames, question):
    """A model and its inputs, laid out as its processor and chat template would."""
    name = engine.settings.model
    backbone = engine.memory.backbone
    if backbone.layout.grain > 1 and Version(transformers.__version__) < Version("5.27"):
        pytest.skip(
            "this transformers may start Qwen's text before the end of the video's time axis"
        )
    model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=torch.float32)
    pictures = [upload(frame.rgb, backbone.runtime) for frame in frames]
    pixels = torch.stack([backbone.preprocess(picture) for picture in pictures]).float().cpu()
    lay_out = {"smolvlm": _smolvlm, "llava_onevision": _llava, "qwen2_5_vl": _qwen}
    text, inputs = lay_out[model.config.model_type](model.config, pixels, frames, question)
    ids = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids
    if "video_grid_thw" in inputs:
        inputs["mm_token_type_ids"] = 2 * (ids == TOKEN["<video>"]).int()
    return model, {"input_ids": ids, **inputs}


def transformers_logits(engine, frames, question):
    model, inputs = transformers_inputs(engine, frames, question)
    return model(**inputs).logits[0, -1]


def _smolvlm(config, pixels, frames, question):
    from transformers.models.smolvlm import processing_smolvlm as layout

    side = config.vision_config.image_size // config.vision_config.patch_size
    image = layout._prompt_single_image(
        (side // config.scale_factor) ** 2, "<fake_token_around_image>", "<image>", "<global-img>"
    )
    video = re.sub(
        r"\{frame_count\} |\{video_duration\} \[H:MM:SS\] ", "", layout.DEFAULT_VIDEO_INTRO
    )
    for frame in frames:
        clock = f"{int(frame.t // 60):02d}:{int(frame.t % 60):02d}"
        video += layout.FRAME_TIMESTAMP_MESSAGE.format(timestamp=clock) + image
    text = f"<|im_start|>User: {video}{layout.DEFAULT_MEDIA_OUTTRO}{question}"
    return text + "<end_of_utterance>\nAssistant:", {"pixel_values": pixels[None]}


def _llava(config, pixels, frames, question):
    side = config.vision_config.image_size // config.vision_config.patch_size
    video = "<video>" * (len(frames) * ((side + 1) // 2) ** 2 + 1)
    return (
        "<|im_start|>system \nYou are a helpful assistant.<|im_end|>"
        f"<|im_start|>user {video}\n{question}<|im_end|><|im_start|>assistant\n"
    ), {"pixel_values_videos": pixels[None]}


def _qwen(config, pixels, frames, question):
    if len(pixels) % 2:
        pixels = torch.cat([pixels, pixels[-1:]])
    size = config.vision_config.patch_size
    grid = [len(pixels) // 2, pixels.shape[2] // size, pixels.shape[3] // size]
    patches = [
        pair[:, :, y * size : (y + 1) * size, x * size : (x + 1) * size].transpose(0, 1).flatten()
        for pair in pixels.split(2)
        for row in range(0, grid[1], 2)
        for column in range(0, grid[2], 2)
        for y in (row, row + 1)
        for x in (column, column + 1)
    ]
    video = f"<|vision_start|>{'<video>' * (len(patches) // 4)}<|vision_end|>"
    return (
        "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
        f"<|im_start|>user\n{video}{question}<|im_end|>\n<|im_start|>assistant\n"
    ), {
        "pixel_values_videos": torch.stack(patches),
        "video_grid_thw": torch.tensor([grid]),
        "second_per_grid_ts": torch.tensor([2 * (frames[1].t - frames[0].t)]),
    }
