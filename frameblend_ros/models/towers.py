"""SigLIP's and CLIP's encoder with fused projections, for the backbones and the indexes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, scaled_dot_product_attention, silu

from frameblend_ros.errors import UserError
from frameblend_ros.models.linear import FloatLinear
from frameblend_ros.models.runtime import Runtime

MANY_PATCHES = 512  # below this, attention is too small a share of the work to round
GELU_FLOOR = -0.171  # of every form of it
HEADS_AT_ONCE = 2  # their scores stay in a CPU's cache


def attend_in_bfloat16(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Each is [heads, tokens, head size]. SDPA's own CPU kernel gains nothing from bfloat16."""
    scaled = (queries * queries.shape[-1] ** -0.5, keys, values)
    parts = [x.to(torch.bfloat16, memory_format=torch.contiguous_format) for x in scaled]
    attended = torch.empty_like(parts[0])
    for q, k, v, out in zip(*(x.split(HEADS_AT_ONCE) for x in (*parts, attended)), strict=True):
        scores = torch.bmm(q, k.mT)
        torch.bmm(torch.softmax(scores, -1, out=scores), v, out=out)
    return attended.float()


class LayerNorm:
    def __init__(self, source: Any, runtime: Runtime) -> None:
        self.weight = runtime.tensor(source.weight).clone()
        self.bias = runtime.tensor(source.bias).clone()
        self.epsilon = source.eps

    def __call__(self, hidden: Tensor) -> Tensor:
        return layer_norm(hidden, self.weight.shape, self.weight, self.bias, self.epsilon)


def _activation(name: str, runtime: Runtime) -> Callable[[Tensor], Tensor]:
    """In place, since a second buffer this large goes back to the system after every layer."""
    if name == "quick_gelu":
        return lambda x: silu(x.mul_(1.702), inplace=True).mul_(1 / 1.702)
    if name != "gelu_pytorch_tanh":
        raise UserError(f"Towers that use {name} are not supported.")
    # On a CPU the exact form is 4x faster, and differs by far less than int8's rounding.
    return partial(
        torch.ops.aten.gelu_, approximate="none" if runtime.precision == "int8" else "tanh"
    )


class EncoderLayer:
    def __init__(self, source: Any, runtime: Runtime, causal: bool) -> None:
        attention = source.self_attn
        mlp = source.mlp
        self.activate = _activation(mlp.config.hidden_act, runtime)
        self.causal = causal
        self.heads = attention.num_heads
        self.round_attention = runtime.cpu_bfloat16
        self.attention_norm = LayerNorm(source.layer_norm1, runtime)
        self.qkv = runtime.linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.output = runtime.linear(attention.out_proj)
        self.mlp_norm = LayerNorm(source.layer_norm2, runtime)
        self.up = runtime.linear(mlp.fc1)
        self.down = runtime.linear(mlp.fc2, floor=GELU_FLOOR)

    def attend(self, hidden: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(hidden)).view(1, len(hidden), 3, self.heads, -1)
        if self.round_attention and len(hidden) >= MANY_PATCHES:
            attended = attend_in_bfloat16(*qkv[0].permute(1, 2, 0, 3))
        else:
            queries, keys, values = qkv.permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(queries, keys, values, is_causal=self.causal)[0]
        return self.output(attended.transpose(0, 1).flatten(1), hidden)

    def feed_forward(self, hidden: Tensor) -> Tensor:
        return self.down(self.activate(self.up(self.mlp_norm(hidden))), hidden)


class Encoder:
    """Maps [tokens, width] to [tokens, width]."""

    def __init__(self, layers: Iterable[Any], runtime: Runtime, causal: bool = False) -> None:
        self.layers = [EncoderLayer(layer, runtime, causal) for layer in layers]
        self.runtime = runtime

    def __call__(self, hidden: Tensor) -> Tensor:
        for layer in self.layers:
            for half in (layer.attend, layer.feed_forward):
                self.runtime.between_layers()
                hidden = half(hidden)
        return hidden


class VisionTower:
    """Maps pixels [3, size, size] to [patches, width], before the final norm."""

    def __init__(self, source: Any, runtime: Runtime) -> None:
        embeddings = source.embeddings
        self.patch_size = embeddings.patch_size
        self.side = embeddings.image_size // self.patch_size  # in patches
        self.patches = FloatLinear(
            runtime.tensor(embeddings.patch_embedding.weight).flatten(1).clone(),
            runtime.tensor(embeddings.patch_embedding.bias).clone(),
        )
        self.positions = runtime.tensor(embeddings.position_embedding.weight).clone()
        self.encoder = Encoder(source.encoder.layers, runtime)

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.encoder(self.patches(cut_patches(pixels, self.patch_size), self.positions))


def cut_patches(pixels: Tensor, size: int) -> Tensor:
    """Turn [3, height, width] into [patches, 3 x size x size], row by row."""
    patches = pixels.unfold(1, size, size).unfold(2, size, size).permute(1, 2, 0, 3, 4)
    return patches.reshape(-1, 3 * size**2)
