"""Matrix products over [tokens, features], in floating point or in 8-bit integers."""

import functools
import math
import warnings
from typing import Protocol

import torch
from torch import Tensor

SPREAD_CHANNELS = 64


class Linear(Protocol):
    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """Return x @ weight.T + bias + residual."""


class FloatLinear:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight = weight
        self.bias = bias

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if residual is not None and self.bias is None:
            return torch.addmm(residual, x, self.weight.T)
        y = torch.nn.functional.linear(x, self.weight, self.bias)
        return y if residual is None else y.add_(residual)


class Int8Linear:
    """FBGEMM's product, with a scale per output channel and a scale per token."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.packed = _pack(weight)
        self.bias = bias
        self.product = torch.ops.quantized.linear_dynamic.default

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if x.shape[0] == 1:
            y = self.product(x, self.packed)
        else:
            # FBGEMM has one scale per call, which a few huge tokens would set for all the rest.
            scale = torch.maximum(x.amax(1, True), -x.amin(1, True)).clamp_(min=1e-12)
            y = self.product(x / scale, self.packed).mul_(scale)
        if self.bias is not None:
            y.add_(self.bias)
        return y if residual is None else y.add_(residual)


class SpreadInt8Linear(Int8Linear):
    """For inputs with a few huge channels, which would leave the rest only a bit or two.

    Inputs and weights are turned by one rotation, which shares each channel among its group and
    leaves their product as it was.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.rotation = _hadamard(math.gcd(weight.shape[1], SPREAD_CHANNELS))
        super().__init__(self._spread(weight), bias)

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return super().__call__(self._spread(x), residual)

    def _spread(self, x: Tensor) -> Tensor:
        return torch.mm(x.reshape(-1, self.rotation.shape[0]), self.rotation).view(x.shape)


@functools.cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    # Mixed signs keep an offset that all channels share from piling up in the first.
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)


def int8_available() -> bool:
    """torch has deprecated the quantized tensors that FBGEMM's weights are packed from."""
    return hasattr(torch, "quantize_per_channel") and (
        "fbgemm" in torch.backends.quantized.supported_engines
    )


def _pack(weight: Tensor) -> torch.ScriptObject:
    # Without VNNI, two neighbours' products are summed in 16 bits. Weights whose neighbours sum
    # to at most 128 cannot overflow that, so the inputs, which have the outliers, keep 8 bits.
    pairs = torch.nn.functional.pad(weight, (0, weight.shape[1] % 2))
    reach = (pairs[:, ::2] + pairs[:, 1::2]).abs_().amax(1)
    largest = torch.maximum(weight.amax(1), -weight.amin(1))
    scales = torch.maximum(reach, largest).clamp_(min=1e-12).double() / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*quantize_per_channel.*deprecated")
        quantized = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(quantized, None)
