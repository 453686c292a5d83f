"""One Llama/Qwen2 decoder, over transformers' weights.

It leaves attention to the caller, who alone knows what a layer should see:

    for layer in decoder.layers:
        qkv = layer.project(hidden)
        hidden = layer.finish(hidden, attend(layer.index, qkv))
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from frameblend_ros.errors import UserError
from frameblend_ros.models.positions import Rope, Rotation, rotate
from frameblend_ros.models.runtime import Runtime


def swiglu(gate_and_up: Tensor) -> Tensor:
    gate, up = gate_and_up.chunk(2, dim=-1)
    return silu(gate).mul_(up)


class Norm:
    def __init__(self, source: Any, runtime: Runtime) -> None:
        self.weight = runtime.tensor(source.weight).clone()
        self.epsilon = source.variance_epsilon

    def __call__(self, hidden: Tensor) -> Tensor:
        return rms_norm(hidden, self.weight.shape, self.weight, self.epsilon)


class Layer:
    def __init__(self, index: int, source: Any, runtime: Runtime) -> None:
        attention = source.self_attn
        mlp = source.mlp
        linear = partial(runtime.linear, outliers=True)
        self.index = index
        self.head_size = attention.head_dim
        self.attention_norm = Norm(source.input_layernorm, runtime)
        self.qkv = linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.output = linear(attention.o_proj)
        self.mlp_norm = Norm(source.post_attention_layernorm, runtime)
        self.gate_and_up = linear(mlp.gate_proj, mlp.up_proj)
        self.swiglu = runtime.fused(swiglu)
        self.down = linear(mlp.down_proj)

    def project(self, hidden: Tensor) -> Tensor:
        """Return unrotated [tokens, query heads + key heads + value heads, head size]."""
        return self.qkv(self.attention_norm(hidden)).reshape(hidden.shape[0], -1, self.head_size)

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = self.output(attended, hidden)
        return self.down(self.swiglu(self.gate_and_up(self.mlp_norm(hidden))), hidden)


class Decoder:
    def __init__(self, source: Any, head: torch.nn.Linear, runtime: Runtime) -> None:
        config = source.config
        rope = config.rope_parameters
        if rope["rope_type"] != "default" or getattr(config, "use_sliding_window", False):
            raise UserError("Models with scaled RoPE or sliding layers are not supported.")
        self.runtime = runtime
        self.layers = [Layer(index, layer, runtime) for index, layer in enumerate(source.layers)]
        self.heads = config.num_attention_heads
        self.kv_heads = config.num_key_value_heads
        self.head_size = self.layers[0].head_size
        self.hidden_size = config.hidden_size
        self.max_positions = config.max_position_embeddings
        self.vocabulary = runtime.tensor(source.embed_tokens.weight).clone()
        self.norm = Norm(source.norm, runtime)
        self.head = runtime.linear(head, outliers=True)
        frequencies = rope["rope_theta"] ** -(torch.arange(0, self.head_size, 2) / self.head_size)
        self.rope = Rope(frequencies.to(runtime.device), rope.get("mrope_section"))
        self.rotate = runtime.fused(rotate)

    def embed(self, ids: list[int]) -> Tensor:
        return self.vocabulary[torch.tensor(ids, dtype=torch.long)]

    def logits(self, hidden: Tensor) -> Tensor:
        return self.head(self.norm(hidden))

    def kv_shape(self, slots: int) -> tuple[int, ...]:
        return (len(self.layers), slots, 2, self.kv_heads, self.head_size)

    def new_cache(self, slots: int) -> Tensor:
        runtime = self.runtime
        return torch.empty(self.kv_shape(slots), dtype=runtime.dtype, device=runtime.device)

    def raw_kv(self, qkv: Tensor) -> Tensor:
        """Return a view: [tokens, 2, KV heads, head size]."""
        return qkv[:, self.heads :].unflatten(1, (2, -1))

    def remember(self, qkv: Tensor, rotation: Rotation, cache: Tensor, slots: Tensor) -> Tensor:
        """Put rotated keys and values in one layer's cache, and return the rotated queries."""
        sizes = (self.heads, self.kv_heads)
        unrotated, values = qkv.split_with_sizes((sum(sizes), self.kv_heads), 1)
        queries, keys = self.rotate(unrotated, *rotation).split_with_sizes(sizes, 1)
        cache.index_copy_(0, slots, torch.stack((keys, values), 1))
        return queries
