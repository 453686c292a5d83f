"""SmolVLM2: a SigLIP tower, a pixel shuffle, and a line of text around each frame."""

import torch
from torch import Tensor

from frameblend_ros.models.backbone import Backbone, Preset
from frameblend_ros.models.calibration import Calibration, Clues
from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.towers import LayerNorm, VisionTower

IMAGE_MARK = "<fake_token_around_image>"


class SmolVlm(Backbone):
    preset = Preset(
        window_blocks=1,
        retrieve_frames=6,
        recent_frames=0,
        recompute_blocks=4,
        cache_budget=4096,
        hermes_retrieve_tokens=1024,
        layer_weight=0.25,
        match_margin=2.25,
        # As fitted, but stricter over few views, so that float32 too invents under 1 in 10.
        calibration=Calibration(
            close_call=Clues(0.89, -0.52, 0.28, -0.34, 1.47, -0.43, -4.19, 1.19, -0.2)
        ),
    )
    # transformers' introduction, less the frame count and duration that a stream does not have.
    prefix_text = (
        "<|im_start|>User: You are provided the following series of frames from a video.\n"
    )
    question_lead = "\n\n"
    answer_lead = "<end_of_utterance>\nAssistant:"
    stop_tokens = ("<end_of_utterance>", "<|im_end|>", "<|endoftext|>")

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime, fps: float) -> None:
        super().__init__(checkpoint, runtime, fps)
        source = checkpoint.model.model
        size = source.config.vision_config.image_size
        self.preprocess = Preprocessor(checkpoint, (size, size), runtime)
        self.tower = VisionTower(source.vision_model, runtime)
        self.norm = LayerNorm(source.vision_model.post_layernorm, runtime)
        self.shuffle = source.config.scale_factor
        self.connector = runtime.linear(source.connector.modality_projection.proj, exact=True)
        self.see = runtime.graphed(self._see)
        self.closing = self.decoder.embed(self.template_ids(IMAGE_MARK))
        image_tokens = (self.tower.side // self.shuffle) ** 2
        self.block_tokens = len(self._caption(0)) + image_tokens + len(self.closing)

    def encode(self, pictures: list[Tensor], t: float) -> Tensor:
        caption = self.decoder.embed(self._caption(t))
        return torch.cat([caption, self.see(self.preprocess(pictures[0])), self.closing])

    def _caption(self, t: float) -> list[int]:
        minutes, seconds = divmod(int(t), 60)
        # Minutes wrap at 100, since a third digit would change the block's length.
        clock = f"{minutes % 100:02d}:{seconds:02d}"
        return self.template_ids(f"\nFrame from {clock}:{IMAGE_MARK}<global-img>")

    def _see(self, pixels: Tensor) -> Tensor:
        side = self.tower.side // self.shuffle
        grid = self.norm(self.tower(pixels)).view(side, self.shuffle, side, -1)
        return self.connector(grid.transpose(1, 2).reshape(side**2, -1))
