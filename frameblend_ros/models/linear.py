"""Matrix products over [tokens, features], in floating point or in 8-bit integers."""

import functools
import math
import platform
from typing import Protocol

import numpy as np
import simsimd
import torch
from torch import Tensor

SPREAD_CHANNELS = 64
LOW_ZERO = 16  # the level of zero, for inputs that are hardly ever below it
# Adding this rounds a float into its own lowest byte, which is several times faster to take.
_LOW_BYTE = 1.5 * 2**23
_PLAIN: tuple = (None, 1.0, 0, torch.float32, "none", [], "")  # no bias, and floats out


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
    """oneDNN's product, with a scale per output channel and a scale per token.

    Inputs that are never below `floor`, as after a GELU, get most of the 8 bits for the rest.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, floor: float | None = None) -> None:
        levels, scales = _quantised(weight)
        # Arm's fast kernel takes only signed inputs, and one scale for all the weights.
        self.kind = torch.int8 if _is_arm() else torch.uint8
        self.late_scales = scales if _is_arm() else None
        scales = torch.ones(1) if _is_arm() else scales
        self.zero = torch.iinfo(self.kind).min + (128 if floor is None else LOW_ZERO)
        zeros = torch.zeros(len(scales), dtype=torch.long)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None), scales, zeros
        self.floor = floor
        self.bias = torch.zeros(len(weight)) if bias is None else bias

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """`x` is overwritten if there is a `floor`."""
        if self.floor is None:
            step = torch.maximum(x.amax(1, True), -x.amin(1, True)).clamp_(min=1e-12).div_(127)
            levels = x * step.reciprocal()
        else:
            # Zero must be a level, since most inputs are close to it.
            step = x.amax(1, True).div_(255 - LOW_ZERO).clamp_(min=-self.floor / LOW_ZERO)
            levels = x.mul_(step.reciprocal())
        levels = levels.add_(_LOW_BYTE + self.zero).view(torch.int32).to(self.kind)
        y = torch.ops.onednn.qlinear_pointwise.default(
            levels, 1.0, self.zero, *self.packed, *_PLAIN
        )
        y = y if self.late_scales is None else y.mul_(self.late_scales)
        y = torch.addcmul(self.bias, y, step, out=y)
        return y if residual is None else y.add_(residual)


class SpreadInt8Linear:
    """For inputs with a few huge channels, which would leave the rest only a bit or two.

    Inputs and weights are turned by one rotation, which shares each channel among its group and
    leaves their product as it was.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.rotation = _hadamard(math.gcd(weight.shape[1], SPREAD_CHANNELS))
        self.linear = Int8Linear(turned := self._spread(weight), bias)
        self.one_token = OneTokenLinear(turned, bias, self.rotation)

    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if x.shape[0] == 1 and residual is None:
            return torch.from_numpy(self.one_token(x.numpy()))
        return self.linear(self._spread(x), residual)

    def _spread(self, x: Tensor) -> Tensor:
        return torch.mm(x.reshape(-1, self.rotation.shape[0]), self.rotation).view(x.shape)


class OneTokenLinear:
    """Bound by reading the weights, where oneDNN's packed product is slow to start."""

    def __init__(self, turned: Tensor, bias: Tensor | None, rotation: Tensor) -> None:
        scales = torch.maximum(turned.amax(1), -turned.amin(1)).clamp_(min=1e-12).div_(126)
        self.levels = (turned / scales[:, None]).round_().to(torch.int8).numpy()
        self.scales = scales.numpy()
        self.bias = None if bias is None else bias.numpy()
        self.rotation = rotation.numpy()
        self.columns = torch.from_numpy(self.levels).T if has_avx512("vnni") else None

    def __call__(self, x: np.ndarray, residual: np.ndarray | None = None) -> np.ndarray:
        turned = x.reshape(-1, len(self.rotation)).dot(self.rotation).reshape(1, -1)
        step = float(np.abs(turned).max()) / 127 + 1e-12
        if not math.isfinite(step):
            return np.full((1, len(self.levels)), np.nan, np.float32)
        turned /= step
        y = self._sums(np.rint(turned, out=turned).astype(np.int8))
        y *= self.scales * step
        if self.bias is not None:
            y += self.bias
        if residual is not None:
            y += residual
        return y

    def _sums(self, levels: np.ndarray) -> np.ndarray:
        if self.columns is not None:  # without VNNI, this takes six times as long as simsimd
            return torch._int_mm(torch.from_numpy(levels), self.columns).numpy().astype(np.float32)
        sums = np.empty((1, len(self.levels)), np.float32)
        simsimd.cdist(levels, self.levels, "dot", out=sums, threads=torch.get_num_threads())
        return sums


@functools.cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    # Mixed signs keep an offset that all channels share from piling up in the first.
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)


def int8_available() -> bool:
    """On Arm it takes the dot-product instructions, and a torch with Arm's Compute Library."""
    if _is_arm():
        return torch.backends.mkldnn.is_acl_available() and torch.cpu.get_capabilities()["dot"]
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return x86 and torch.backends.mkldnn.is_available()


def _is_arm() -> bool:
    return platform.machine() == "aarch64"


def has_avx512(extension: str) -> bool:
    """Without the instructions, such a product is hundreds of times slower than in float32."""
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return allowed and bool(torch.cpu.get_capabilities().get(f"avx512_{extension}"))


def _quantised(weight: Tensor) -> tuple[Tensor, Tensor]:
    # Without VNNI, two neighbours' products are summed in 16 bits. Weights whose neighbours sum
    # to at most 128 cannot overflow that, so the inputs, which have the outliers, keep 8 bits.
    pairs = weight if weight.shape[1] % 2 == 0 else torch.nn.functional.pad(weight, (0, 1))
    reach = (pairs[:, ::2] + pairs[:, 1::2]).abs_().amax(1)
    largest = torch.maximum(weight.amax(1), -weight.amin(1))
    scales = torch.maximum(reach, largest).clamp_(min=1e-12) / 127
    return (weight / scales[:, None]).round_().to(torch.int8), scales
