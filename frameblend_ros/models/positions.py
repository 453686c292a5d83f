"""Where video tokens sit, and the rotary embedding that tells the model so.

A video token's id is its index in the whole stream. Its place is its index in the video that the
model is shown. A layout turns places into positions, which have one axis or three.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Layout:
    """One position after another, starting after the prefix."""

    grain = 1  # places move only in multiples of this

    def __init__(self, prefix_tokens: int) -> None:
        self.prefix_tokens = prefix_tokens

    def positions(self, places: Tensor) -> Tensor:
        """Return [..., axes]."""
        return places[..., None] + self.prefix_tokens

    def pack(self, places: Tensor) -> Tensor:
        """Close the gaps between places that rise along the first dimension."""
        grains = places // self.grain
        ranks = (grains.diff(dim=0, prepend=grains[:1]) != 0).cumsum(0)
        return ranks * self.grain + places % self.grain

    def interpolate(self, wanted: Tensor, tokens: Tensor, places: Tensor) -> Tensor:
        """Find places for sorted token ids, from the places of their neighbours in `tokens`."""
        if not len(tokens):
            return self.pack(wanted)
        host_wanted, host_tokens, host_places = (x.cpu().numpy() for x in (wanted, tokens, places))
        shifts = np.interp(host_wanted, host_tokens, host_places - host_tokens)
        grains = torch.from_numpy(np.round(shifts / self.grain)).to(wanted)
        return (wanted + grains * self.grain).clamp_(min=0)


class GridLayout(Layout):
    """M-RoPE: a token keeps its row and column, and each block is a step in time."""

    def __init__(self, prefix_tokens: int, rows: int, columns: int, time_step: float) -> None:
        super().__init__(prefix_tokens)
        self.grain = rows * columns
        self.columns = columns
        self.time_step = time_step

    def positions(self, places: Tensor) -> Tensor:
        time = (places // self.grain * self.time_step).long()
        cell = places % self.grain
        axes = (time, cell // self.columns, cell % self.columns)
        return torch.stack(axes, dim=-1) + self.prefix_tokens


class Rotation(NamedTuple):
    cos: Tensor
    sin: Tensor  # negated in its first half


class Rope:
    def __init__(self, frequencies: Tensor, sections: list[int] | None) -> None:
        """`sections` says how many of the frequencies follow each axis."""
        self.frequencies = torch.cat([-frequencies, frequencies]).double()
        sizes = torch.tensor(sections or [len(frequencies)])
        self.axes = torch.repeat_interleave(sizes).repeat(2).to(frequencies.device)

    def at(self, positions: Tensor) -> Rotation:
        """Turn [..., axes] into [..., head size]. Text gives one axis, which stands for all."""
        if positions.shape[-1] > 1:
            positions = positions[..., self.axes]
        # Doubles keep distances exact at positions far beyond the model's own limit.
        angles = (positions * self.frequencies).remainder(math.tau).float()
        return Rotation(angles.cos(), angles.sin())


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    return torch.addcmul(x * cos, x.roll(x.shape[-1] // 2, -1), sin).to(x.dtype)
