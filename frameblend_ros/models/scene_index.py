"""An image-text model that finds the frames a question is about."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.towers import Encoder, LayerNorm, VisionTower


class SceneIndex:
    """Pictures and texts become unit vectors [width], in float32 on the device."""

    model_types = ("siglip",)  # SigLIP 2 at a fixed resolution has this type too

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        vision = checkpoint.model.vision_model
        text = checkpoint.model.text_model
        size = vision.config.image_size
        self.runtime = runtime
        self.width = vision.config.hidden_size
        self.preprocess = Preprocessor(checkpoint, (size, size), runtime, calibrated=True)
        self.tower = VisionTower(vision, runtime)
        self.vision_norm = LayerNorm(vision.post_layernorm, runtime)
        self.pool = vision.head.to(runtime.device)
        self.see = runtime.graphed(self._see)

        self.scale = float(checkpoint.model.logit_scale.exp())
        self.bias = float(checkpoint.model.logit_bias)

        self.tokenizer = checkpoint.tokenizer
        # Most of the model's bytes, of which a question needs a few rows: it stays on the host.
        self.vocabulary = text.embeddings.token_embedding.weight.detach()
        self.text_positions = runtime.tensor(text.embeddings.position_embedding.weight).clone()
        self.text_encoder = Encoder(text.encoder.layers, runtime)
        self.text_norm = LayerNorm(text.final_layer_norm, runtime)
        self.text_head = runtime.linear(text.head, exact=True)
        self.read = runtime.graphed(self._read)

    def match(self, cosines: Tensor) -> Tensor:
        """SigLIP's calibrated logits, which mean much the same from one model to the next."""
        return cosines * self.scale + self.bias

    def picture_vector(self, picture: Tensor) -> Tensor:
        return self.see(self.preprocess(picture))

    def text_vector(self, text: str) -> Tensor:
        # SigLIP was trained on lower-case text, padded to its full length.
        ids = self.tokenizer(
            text.lower(),
            split_special_tokens=True,
            padding="max_length",
            truncation=True,
            max_length=len(self.text_positions),
        )["input_ids"]
        return self.read(self.vocabulary[torch.tensor(ids)])

    def _see(self, pixels: Tensor) -> Tensor:
        return normalize(self.pool(self.vision_norm(self.tower(pixels))[None]).float())[0]

    def _read(self, embeddings: Tensor) -> Tensor:
        hidden = self.text_encoder(embeddings + self.text_positions)
        return normalize(self.text_head(self.text_norm(hidden[-1:])).float())[0]
