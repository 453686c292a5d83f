"""Qwen2.5-VL: frames are encoded in pairs, and positions have three axes."""

import torch
from torch import Tensor

from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.llava import LlavaOneVision
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.positions import GridLayout
from frameblend_ros.models.runtime import Runtime

ROWS = 12  # tokens: near LLaVA's 196, in a shape between 4:3 and 16:9
COLUMNS = 18


class QwenVl(Backbone):
    preset = LlavaOneVision.preset._replace(window_blocks=4, hermes_recency=(0.75, 0.6, 12.0))
    prefix_text = (
        "<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
        "<|im_start|>user\n<|vision_start|>"
    )
    question_lead = ""
    answer_lead = "<|im_end|>\n<|im_start|>assistant\n"
    stop_tokens = ("<|im_end|>", "<|endoftext|>")
    frames_per_block = 2
    block_tokens = ROWS * COLUMNS

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, fps: float) -> None:
        super().__init__(checkpoint, runtime, fps)
        config = checkpoint.model.config.vision_config
        self.patch = config.patch_size
        self.merge = config.spatial_merge_size
        cell = self.patch * self.merge  # pixels along one token's side
        self.preprocess = Preprocessor(checkpoint, (ROWS * cell, COLUMNS * cell), runtime)
        self.tower = checkpoint.model.model.visual.to(runtime.device)
        self.grid = torch.tensor(
            [[1, ROWS * self.merge, COLUMNS * self.merge]], device=runtime.device
        )
        time_step = config.tokens_per_second * self.frames_per_block / fps
        self.layout = GridLayout(self.prefix.tokens, ROWS, COLUMNS, time_step)
        self.video_end = self.decoder.embed(self.template_ids("<|vision_end|>"))

    def encode(self, pictures: list[Tensor], t: float) -> Tensor:
        # As in transformers, a frame with no partner is paired with itself.
        pair = torch.stack([self.preprocess(pictures[0]), self.preprocess(pictures[-1])])
        cells = pair.view(2, 3, ROWS, self.merge, self.patch, COLUMNS, self.merge, self.patch)
        patches = cells.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(-1, 2 * 3 * self.patch**2)
        return self.tower(patches, grid_thw=self.grid).pooler_output
