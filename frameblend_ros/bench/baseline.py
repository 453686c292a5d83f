"""The same work in plain transformers, with SDPA and a KV cache, as a competent user writes it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.engine import Engine
from frameblend_ros.errors import UserError
from frameblend_ros.models.checkpoint import Loader
from frameblend_ros.models.pixels import upload
from frameblend_ros.models.runtime import Runtime


class Baseline:
    """It borrows only the engine's resizing and prompt, so that both get the same inputs."""

    def __init__(self, engine: Engine, load: Loader) -> None:
        settings = engine.settings
        self.backbone = engine.memory.backbone
        self.index, self.detector = engine.indexes
        self.runtime = Runtime(settings.device, settings.dtype.replace("int8", "float32"))
        self.window = settings.prefill_window or self.backbone.block_tokens
        self.model = self._load(load, settings.model, ("smolvlm", "llava_onevision"))
        if self.index:
            self.scenes = self._load(load, settings.scene_index, self.index.model_types)
        if self.detector:
            self.regions = self._load(load, settings.region_index, self.detector.model_types)
        self.cache: Any = None

    def _load(self, load: Loader, name: str, model_types: tuple[str, ...]) -> Any:
        model = load(name, model_types, self.runtime).model
        if model.config.model_type not in model_types:
            raise UserError(f"The baseline runs only {' and '.join(model_types)} models.")
        return model.to(self.runtime.device)

    def encode(self, pictures: list[np.ndarray]) -> Tensor:
        """Return [frames x block tokens, hidden size]."""
        backbone = self.backbone
        pixels = torch.stack([backbone.preprocess(upload(rgb, self.runtime)) for rgb in pictures])
        if self.model.config.model_type == "llava_onevision":
            features = self.model.get_video_features(pixels[None]).pooler_output
            return features[0, : len(pictures) * backbone.block_tokens]
        features = self.model.get_image_features(pixels[None]).pooler_output
        images = torch.cat(list(features)).view(len(pictures), -1, backbone.decoder.hidden_size)
        caption = backbone.decoder.embed([0] * (backbone.block_tokens - images.shape[1]))
        return torch.cat([part for image in images for part in (caption, image)])

    def observe(self, rgb: np.ndarray) -> list[Tensor]:
        """Encode, index, prefill behind a window, and return what goes to the host."""
        embeddings = self.encode([rgb])
        decoder = self.model.get_decoder()
        output = decoder(inputs_embeds=embeddings[None], past_key_values=self.cache, use_cache=True)
        self.cache = output.past_key_values
        fresh = []
        for layer in self.cache.layers:
            fresh += [part[:, :, -len(embeddings) :] for part in (layer.keys, layer.values)]
            layer.keys = layer.keys[:, :, -self.window :]
            layer.values = layer.values[:, :, -self.window :]
        kept = [embeddings, torch.stack(fresh)]
        if self.index:
            pixels = self.index.preprocess(upload(rgb, self.runtime))
            kept.append(self.scenes.vision_model(pixels[None]).pooler_output)
        if self.detector:
            pixels = self.detector.preprocess(upload(rgb, self.runtime))
            grid = self.regions.image_embedder(pixels[None])[0]
            features = grid.flatten(1, 2)
            kept += [
                self.regions.class_predictor(features)[1],
                self.regions.box_predictor(features, grid),
            ]
        pinned = self.runtime.cuda
        return [torch.empty_like(x, device="cpu", pin_memory=pinned).copy_(x) for x in kept]

    def first_token(self, video: Tensor, question: str) -> int:
        prefix = self.backbone.decoder.embed([0] * self.backbone.prefix.tokens)
        embeddings = torch.cat([prefix, video.to(prefix), self.backbone.prompt(question)])
        output = self.model(inputs_embeds=embeddings[None], logits_to_keep=1, use_cache=True)
        return int(output.logits.argmax())

    def generate(self, context_tokens: int, new_tokens: int) -> None:
        ids = torch.randint(100, 200, (1, context_tokens), device=self.runtime.device)
        lengths = {"min_new_tokens": new_tokens, "max_new_tokens": new_tokens}
        self.model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=True,
            pad_token_id=0,
            **lengths,
        )
