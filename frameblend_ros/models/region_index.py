"""An open-vocabulary detector whose regions do not depend on the query, so they can be stored."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import elu, gelu, normalize

from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.pixels import Preprocessor
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.models.towers import Encoder, LayerNorm, cut_patches

KEPT_REGIONS = 64  # of a picture
TYPICAL_COSINE = 0.2  # between a region and its right name


class Regions(NamedTuple):
    """A region's logit for a text is its vector @ the text's, plus its offset."""

    vectors: Tensor  # [regions, width]
    offsets: Tensor
    boxes: Tensor  # [regions, 4]: left, top, right and bottom, as fractions of the picture


class RegionIndex:
    model_types = ("owlvit",)

    def __init__(self, checkpoint: Checkpoint, runtime: Runtime) -> None:
        model = checkpoint.model
        vision = model.owlvit.vision_model
        size = vision.config.image_size
        self.runtime = runtime
        self.preprocess = Preprocessor(checkpoint, (size, size), runtime, calibrated=True)
        self.patch_size = vision.config.patch_size
        self.patches = runtime.linear(vision.embeddings.patch_embedding, exact=True)
        self.positions = runtime.tensor(vision.embeddings.position_embedding.weight).clone()
        self.positions[0] += runtime.tensor(vision.embeddings.class_embedding)
        self.first_norm = LayerNorm(vision.pre_layernorm, runtime)
        self.encoder = Encoder(vision.encoder.layers, runtime)
        self.last_norm = LayerNorm(vision.post_layernorm, runtime)
        self.merged_norm = LayerNorm(model.layer_norm, runtime)
        head = model.class_head
        self.shift_and_scale = runtime.linear(head.logit_shift, head.logit_scale, exact=True)
        self.projection = runtime.linear(head.dense0, exact=True)
        self.box_head = [
            runtime.linear(getattr(model.box_head, f"dense{i}"), exact=True) for i in range(3)
        ]
        self.box_bias = model.box_bias.to(runtime.device, torch.float32)

        text = model.owlvit.text_model
        self.tokenizer = checkpoint.tokenizer
        self.vocabulary = text.embeddings.token_embedding.weight.detach()
        self.text_positions = runtime.tensor(text.embeddings.position_embedding.weight).clone()
        self.text_encoder = Encoder(text.encoder.layers, runtime, causal=True)
        self.text_norm = LayerNorm(text.final_layer_norm, runtime)
        self.text_head = runtime.linear(model.owlvit.text_projection, exact=True)

        self.width = head.dense0.out_features
        self.count = min(KEPT_REGIONS, len(self.box_bias))

    def regions(self, picture: Tensor) -> Regions:
        """The likeliest things in a picture, on the device."""
        return self.see(self.preprocess(picture))

    def name_vector(self, name: str) -> Tensor:
        """The model was trained on names inside such a phrase."""
        ids = self.tokenizer(
            f"a photo of a {name}",
            truncation=True,
            max_length=len(self.text_positions),
            split_special_tokens=True,
        )["input_ids"]
        embeddings = self.runtime.tensor(self.vocabulary[torch.tensor(ids)])
        hidden = self.text_encoder(embeddings + self.text_positions[: len(ids)])
        return normalize(self.text_head(self.text_norm(hidden[-1:])).float())[0]

    def see(self, pixels: Tensor) -> Regions:
        patches = self.patches(cut_patches(pixels, self.patch_size), self.positions[1:])
        hidden = self.first_norm(torch.cat([self.positions[:1], patches]))
        hidden = self.last_norm(self.encoder(hidden))
        features = self.merged_norm(hidden[1:] * hidden[:1])
        shifts, scales = self.shift_and_scale(features).float().unbind(1)
        scales = elu(scales) + 1
        # The model has no objectness, so ask how well each would score under its right name.
        kept = ((TYPICAL_COSINE + shifts) * scales).topk(self.count).indices
        features = features[kept]
        first, second, last = self.box_head
        shapes = last(gelu(second(gelu(first(features))))) + self.box_bias[kept]
        centres, sizes = shapes.sigmoid().chunk(2, 1)
        return Regions(
            normalize(self.projection(features).float()) * scales[kept, None],
            (shifts * scales)[kept],
            torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1),
        )
