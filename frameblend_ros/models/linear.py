"""Matrix products over [tokens, features], in floating point or in 8-bit integers."""

import functools
import warnings
from typing import Protocol

import torch
from torch import Tensor


class Linear(Protocol):
    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """Return x @ weight.T + bias + residual."""


class FloatLinear:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight, bias

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if residual is not None and self.bias is None:
            return torch.addmm(residual, x, self.weight.T)
        y = torch.nn.functional.linear(x, self.weight, self.bias)
        return y if residual is None else y.add_(residual)


class Int8Linear:
    """FBGEMM's product, with a scale per output channel and a scale per token."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.packed, self.bias = _pack(weight), bias
        self.seven_bits = _products_saturate()
        self.product = torch.ops.quantized.linear_dynamic.default

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if x.shape[0] == 1:
            y = self.product(x, self.packed, self.seven_bits)
        else:
            # FBGEMM has one scale per call, which a few huge tokens would set for all the rest.
            scale = torch.maximum(x.amax(1, True), -x.amin(1, True)).clamp_(min=1e-12)
            y = self.product(x / scale, self.packed, self.seven_bits).mul_(scale)
        if self.bias is not None:
            y.add_(self.bias)
        return y if residual is None else y.add_(residual)


def int8_available() -> bool:
    """torch has deprecated the quantized tensors that FBGEMM's weights are packed from."""
    return hasattr(torch, "quantize_per_channel") and (
        "fbgemm" in torch.backends.quantized.supported_engines
    )


def _pack(weight: Tensor) -> torch.ScriptObject:
    scales = torch.maximum(weight.amax(1), -weight.amin(1)).clamp_(min=1e-12).double() / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*quantize_per_channel.*deprecated")
        quantized = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantized, None)


@functools.cache
def _products_saturate() -> bool:
    """Without VNNI, pairs of products are summed in 16 bits, so inputs must keep to 7."""
    ones = torch.ones(64, 64)
    return bool(torch.ops.quantized.linear_dynamic(ones, _pack(ones), False).min() < 63)
