"""Pictures as a vision tower wants them."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from frameblend_ros.models.checkpoint import Checkpoint
from frameblend_ros.models.runtime import Runtime

BICUBIC = Image.Resampling.BICUBIC


def upload(rgb: np.ndarray, runtime: Runtime) -> Tensor:
    """Return [3, height, width] uint8, on the device."""
    pixels = torch.from_numpy(np.require(rgb, requirements=["C", "W"]))
    return pixels.to(runtime.device).permute(2, 0, 1)


class Preprocessor:
    def __init__(
        self,
        checkpoint: Checkpoint,
        size: tuple[int, int],
        runtime: Runtime,
        calibrated: bool = False,
    ) -> None:
        """An index's scores were `calibrated` on bicubic pictures, whatever its processor names."""
        self.size = size  # height and width
        named = checkpoint.preprocessing.get("resample", BICUBIC)
        self.filter = BICUBIC if calibrated else Image.Resampling(named)
        self.runtime = runtime
        mean, std = (
            torch.tensor(checkpoint.preprocessing[name], device=runtime.device)[:, None, None]
            for name in ("image_mean", "image_std")
        )
        self.scale = 1 / (255 * std)
        self.shift = -mean / std

    def __call__(self, picture: Tensor) -> Tensor:
        pixels = torch.addcmul(self.shift, self._resized(picture), self.scale)
        return pixels.to(self.runtime.dtype)

    def _resized(self, picture: Tensor) -> Tensor:
        if self.filter is not BICUBIC:  # a GPU has no Lanczos filter
            whole = Image.fromarray(picture.permute(1, 2, 0).cpu().numpy())
            return upload(np.array(whole.resize(self.size[::-1], self.filter)), self.runtime)
        source = picture.float() if self.runtime.cuda else picture  # only CPUs resize bytes
        return interpolate(source[None], self.size, mode="bicubic", antialias=True)[0].clamp(0, 255)
