"""LLaVA-OneVision: a SigLIP tower and a projector, pooled to 196 tokens a frame."""

import math

from torch import Tensor
from torch.nn.functional import gelu, interpolate

from frameblend_ros.errors import UserError
from frameblend_ros.models.backbone import Backbone, Preset
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.towers import VisionTower


class LlavaOneVision(Backbone):
    preset = Preset(
        window_blocks=1,
        retrieve_frames=32,
        recent_frames=1,
        recompute_blocks=12,
        cache_budget=6000,
        hermes_retrieve_tokens=2048,
        layer_weight=1.0,
        match_margin=6.0,
    )
    # The Hub's template has a space after each role, and nothing between the turns.
    prefix_text = "<|im_start|>system \nYou are a helpful assistant.<|im_end|><|im_start|>user "
    question_lead = "\n"
    answer_lead = "<|im_end|><|im_start|>assistant\n"
    stop_tokens = ("<|im_end|>", "<|endoftext|>")

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, fps: float) -> None:
        source = checkpoint.model.model
        config = checkpoint.model.config
        features = (config.vision_feature_layer, config.vision_feature_select_strategy)
        if features != (-1, "full") or config.projector_hidden_act != "gelu":
            raise UserError("Only LLaVA models that project the whole last layer are supported.")
        super().__init__(checkpoint, runtime, fps)
        size = config.vision_config.image_size
        self.preprocess = Preprocessor(checkpoint, (size, size), runtime)
        self.tower = VisionTower(source.vision_tower, runtime)
        self.project_in = runtime.linear(source.multi_modal_projector.linear_1)
        self.project_out = runtime.linear(source.multi_modal_projector.linear_2)
        self.see = runtime.graphed(self._see)
        self.pooled_side = math.ceil(self.tower.side / 2)
        self.block_tokens = self.pooled_side**2
        self.video_end = runtime.tensor(source.image_newline)[None].clone()

    def encode(self, pictures: list[Tensor], t: float) -> Tensor:
        return self.see(self.preprocess(pictures[0]))

    def _see(self, pixels: Tensor) -> Tensor:
        side = self.tower.side
        grid = gelu(self.project_in(self.tower(pixels))).view(1, side, side, -1)
        # Pooling commutes with the last projection, which then has a quarter of the rows.
        pooled = interpolate(grid.permute(0, 3, 1, 2), self.pooled_side, mode="bilinear")
        return self.project_out(pooled.permute(0, 2, 3, 1).reshape(self.block_tokens, -1))
