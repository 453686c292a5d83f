"""The decoder's kernels for one token in int8, over NumPy arrays [1, features].

The weights pass through the CPU's caches between every two steps, so that each call into torch
starts cold, and takes several times as long as one into NumPy.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from frameblend_ros.models.attention import attend_once
from frameblend_ros.models.decoder import Decoder, Layer, Norm
from frameblend_ros.models.positions import Rotation


class OneToken:
    def __init__(self, decoder: Decoder, caches: Sequence[Tensor]) -> None:
        self.decoder = decoder
        self.layers = [_with_kernels(layer) for layer in decoder.layers]
        # Views: [2, KV heads, slots, head size].
        self.caches = [cache.permute(1, 2, 0, 3).numpy() for cache in caches]
        self.other_half = np.roll(np.arange(decoder.head_size), decoder.head_size // 2)

    def __call__(self, embedding: Tensor, slots: list[int], rotation: Rotation) -> Tensor:
        """Take each layer's slot and rotation [layers, head size], and return the logits."""
        heads = self.decoder.heads
        kv_heads = self.decoder.kv_heads
        hidden = embedding.numpy()
        for layer, cache, slot, cos, sin in zip(
            self.layers, self.caches, slots, rotation.cos.numpy(), rotation.sin.numpy(), strict=True
        ):
            [qkv] = layer.project(hidden)
            rotated = qkv * cos + qkv.take(self.other_half, 1) * sin
            cache[0, :, slot] = rotated[heads:-kv_heads]
            cache[1, :, slot] = qkv[-kv_heads:]
            grouped = rotated[:heads].reshape(kv_heads, -1, len(cos))
            attended = attend_once(*map(torch.from_numpy, (grouped, *cache[:, :, : slot + 1])))
            hidden = layer.finish(hidden, attended.numpy().reshape(1, -1))
        return self.decoder.logits(torch.from_numpy(hidden))[0]


def _with_kernels(layer: Layer) -> Any:
    swapped: Any = copy.copy(layer)
    for name in ("qkv", "output", "gate_and_up", "down"):
        setattr(swapped, name, getattr(layer, name).one_token)
    swapped.attention_norm = _Norm(layer.attention_norm)
    swapped.mlp_norm = _Norm(layer.mlp_norm)
    swapped.swiglu = _swiglu
    return swapped


class _Norm:
    def __init__(self, norm: Norm) -> None:
        self.weight = norm.weight.numpy()
        self.epsilon = norm.epsilon

    def __call__(self, hidden: np.ndarray) -> np.ndarray:
        square = float(np.vdot(hidden, hidden)) / hidden.size
        return hidden * self.weight / math.sqrt(square + self.epsilon)


def _swiglu(gate_and_up: np.ndarray) -> np.ndarray:
    gate, up = gate_and_up.reshape(2, 1, -1)
    return expit(gate) * gate * up
