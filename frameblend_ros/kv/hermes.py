"""HERMES: shallow layers keep what is recent, deep ones what a guidance prompt attends to."""

from typing import NamedTuple

import torch
from torch import Tensor

from frameblend_ros.kv.base import Ballot, Retrieval
from frameblend_ros.kv.compressing import CompressingMemory, mean_attention
from frameblend_ros.kv.search import Search
from frameblend_ros.models.context import NO_TOKEN

LOCAL_GUIDANCE = "Describe the present scene in detail: its objects, small actions and layout."
GLOBAL_GUIDANCE = "Summarise the story: its main people, main events, changes over time and theme."
POSITION_MARGIN = 1024


class Tier(NamedTuple):
    guidance: str
    recency_weight: float
    decay: float
    smoothing: float  # the share of the next layer's score
    summarises: bool = False


def tier_of(layer: int, layers: int, recency: tuple[float, float, float]) -> Tier:
    shallow = layers // 10
    deep = layers * 7 // 10
    if layer < shallow:
        return Tier(LOCAL_GUIDANCE, 1, 20, 0.1)
    if layer >= deep:
        return Tier(GLOBAL_GUIDANCE, 0, 0, 0.4, summarises=True)
    depth = (layer - shallow) / (deep - shallow)
    (weight, weight_fall, decay_fall) = recency
    guidance = f"{LOCAL_GUIDANCE}; {GLOBAL_GUIDANCE}"
    return Tier(guidance, weight - weight_fall * depth, 20 - decay_fall * depth, 0.3)


class Hermes(CompressingMemory):
    own_positions = True

    def compress(self, length: int) -> None:
        layers = len(self.kv)
        smoothed = None
        for layer in reversed(range(layers)):
            tier = tier_of(layer, layers, self.backbone.preset.hermes_recency)
            scores = self._scores(layer, tier)
            smoothed = scores if smoothed is None else scores.lerp(smoothed, tier.smoothing)
            order = smoothed.argsort(descending=True, stable=True)
            kept = length - tier.summarises
            summary = self.kv[layer, order[kept:]].mean(0, dtype=torch.float32)
            self.keep(layer, order[:kept].sort().values[:, None])
            if tier.summarises:
                self.kv[layer, kept] = summary
                self.tokens[layer, kept] = NO_TOKEN
                self.places[layer, kept] = self.places[layer, kept - 1] + 1
        self.length = length
        self._reindex()

    def _scores(self, layer: int, tier: Tier) -> Tensor:
        age = torch.linspace(1, 0, self.length, device=self.kv.device)
        recency = _normalised((-tier.decay * age).exp())
        if tier.recency_weight == 1:
            return recency
        attention = _normalised(self._guidance_attention(layer, tier.guidance))
        return attention.lerp(recency, tier.recency_weight)

    def _guidance_attention(self, layer: int, guidance: str) -> Tensor:
        """As in HERMES's code, every layer projects the guidance's input embeddings, unmasked."""
        backbone = self.backbone
        decoder = self.backbone.decoder
        start = self.backbone.prefix.tokens
        video = backbone.layout.positions(self.places[layer, : self.length])
        qkv = decoder.layers[layer].project(decoder.embed(backbone.text_ids(guidance)))
        after = video.max() + 1 + torch.arange(len(qkv), device=video.device)
        rotated = decoder.rotate(qkv, *decoder.rope.at(after[:, None, None]))
        video_keys = decoder.rotate(self.kv[layer, : self.length, 0], *decoder.rope.at(video))
        prefix_keys = backbone.prefix.rotated[layer, :, 0]
        keys = torch.cat([prefix_keys, video_keys, decoder.raw_kv(rotated)[:, 0]])
        attention = mean_attention(rotated[:, : decoder.heads], keys)
        return attention.mean(1)[start : start + self.length]

    def _reindex(self) -> None:
        layout = self.backbone.layout
        places = self.places[:, : self.length]
        # Looking ahead to the next compression keeps every position inside the model's range.
        furthest = layout.positions(places.max() + self.kv.shape[1] - self.length).max()
        limit = self.backbone.decoder.max_positions - POSITION_MARGIN
        if self.settings.hermes_reindex == "eager" or furthest > limit:
            places.copy_(layout.pack(places.transpose(0, 1)).transpose(0, 1))

    def retrieve(self, search: Search) -> Retrieval:
        """The answer sees the whole cache. This pass only finds what to recompute."""
        ballots = []
        for layer, query in self.context.probe(search.question):
            slots = self.slots_within(layer, search.blocks if search.bounded else None)
            self.show(layer, slots)
            slots = slots[self.context.tokens[layer] != NO_TOKEN]
            tokens = self.tokens[layer, slots].cpu()
            similarity = self.kv[layer, slots, 0].flatten(1).float() @ query.sum(1).flatten()
            scores = search.steer(similarity.cpu()[:, None], tokens // self.block_tokens)
            best = scores.topk(min(self.settings.hermes_retrieve_tokens, len(scores)), dim=0)
            ballots.append(Ballot(tokens.gather(0, best.indices), best.values))
        return Retrieval(ballots, grain=1)


def _normalised(scores: Tensor) -> Tensor:
    low, high = scores.aminmax()
    return (scores - low) / (high - low + 1e-6)
