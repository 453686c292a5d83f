"""Keyframes and their thumbnails, and the test for an unchanged view."""

import io
import math

import cv2
import numpy as np
from PIL import Image

from frameblend_ros.records import Box

# Along the longer side.
KEYFRAME_PIXELS = 768
THUMBNAIL_PIXELS = 320
DEPTH_PIXELS = 80
CLOSE_UP_PIXELS = 96  # the least
CLOSE_UP_MARGIN = 1.5
CELL_PIXELS = 8  # the least; averaging over a cell removes most sensor noise
MAX_CELLS = 120  # along the longer side
# The change in one cell, out of 255, that always counts and that never does.
CLEAR_CHANGE = 16
NEGLIGIBLE_CHANGE = 6
UNREADABLE = (OSError, ValueError, Image.DecompressionBombError)  # what `decoded` may raise


def to_jpeg(rgb: np.ndarray, quality: int, *options: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, *options])[1].tobytes()


def decoded(data: bytes) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(data), formats=["JPEG"]).convert("RGB"))


def keyframe(rgb: np.ndarray) -> bytes:
    """Progressive only to save bytes. WebP at half the size lost answers about small things."""
    shrunk = _shrunk(rgb, max(rgb.shape[:2]) / KEYFRAME_PIXELS)
    return to_jpeg(shrunk, 85, cv2.IMWRITE_JPEG_PROGRESSIVE, 1)


def thumbnail(rgb: np.ndarray) -> bytes:
    return to_jpeg(_shrunk(rgb, max(rgb.shape[:2]) / THUMBNAIL_PIXELS), quality=80)


def packed_depth(metres: np.ndarray) -> bytes:
    """A small PNG of millimetres. Depths are picked, since a mean across an edge is nowhere."""
    step = math.ceil(max(metres.shape) / DEPTH_PIXELS)
    size = [math.ceil(side / step) for side in metres.shape[::-1]]
    picked = cv2.resize(metres.astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    known = (picked > 0) & (picked < 65)
    return cv2.imencode(".png", np.where(known, picked * 1000, 0).astype(np.uint16))[1].tobytes()


def unpacked_depth(data: bytes) -> np.ndarray:
    """Metres, and 0 where unknown."""
    return np.asarray(Image.open(io.BytesIO(data))) / 1000


def close_up(rgb: np.ndarray, box: Box) -> np.ndarray:
    """A square around a box, with enough of its surroundings to tell what it is."""
    height, width = rgb.shape[:2]
    left, top, right, bottom = np.multiply(box, (width, height, width, height))
    side = max(CLOSE_UP_PIXELS, CLOSE_UP_MARGIN * max(right - left, bottom - top))
    across = int(min(side, width))
    down = int(min(side, height))
    x = int(np.clip((left + right - across) / 2, 0, width - across))
    y = int(np.clip((top + bottom - down) / 2, 0, height - down))
    return rgb[y : y + down, x : x + across]


def cells(rgb: np.ndarray) -> np.ndarray:
    return _shrunk(rgb, max(CELL_PIXELS, max(rgb.shape[:2]) // MAX_CELLS))


def is_blank(rgb: np.ndarray) -> bool:
    """As from a covered lens, or in the dark."""
    return float(cv2.cvtColor(cells(rgb), cv2.COLOR_RGB2GRAY).std()) < NEGLIGIBLE_CHANGE


def changed(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether any one cell differs by more than the noise in the rest would explain."""
    if before.shape != after.shape:
        return True
    difference = cv2.absdiff(before, after)
    if (largest := difference.max()) > CLEAR_CHANGE:
        return True
    six_sigma = 7.5 * difference.mean()  # if it is all Gaussian noise
    shift = np.abs(np.subtract(cv2.mean(before), cv2.mean(after))).max()  # noise has none
    return bool(largest > max(NEGLIGIBLE_CHANGE, six_sigma) or shift > NEGLIGIBLE_CHANGE)


def _shrunk(rgb: np.ndarray, factor: float) -> np.ndarray:
    size = [max(1, round(side / max(1, factor))) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
