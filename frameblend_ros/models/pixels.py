"""Pictures as a vision tower wants them."""

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.runtime import Runtime


def upload(rgb: np.ndarray, runtime: Runtime) -> Tensor:
    """Return [3, height, width] uint8, on the device."""
    pixels = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
    return pixels.to(runtime.device).permute(2, 0, 1)


class Preprocessor:
    def __init__(self, checkpoint: Checkpoint, size: tuple[int, int], runtime: Runtime) -> None:
        self.size = size  # height and width
        self.runtime = runtime
        mean, std = (
            torch.tensor(checkpoint.preprocessing[name], device=runtime.device)[:, None, None]
            for name in ("image_mean", "image_std")
        )
        self.scale = 1 / (255 * std)
        self.shift = -mean / std

    def __call__(self, picture: Tensor) -> Tensor:
        source = picture.float() if self.runtime.cuda else picture  # only CPUs resize bytes
        resized = torch.nn.functional.interpolate(
            source[None], self.size, mode="bicubic", antialias=True
        )
        pixels = torch.addcmul(self.shift, resized[0].clamp(0, 255), self.scale)
        return pixels.to(self.runtime.dtype)
