"""Depth images, in metres."""

import struct
from typing import Any

import cv2
import numpy as np

from frameblend_ros.camera.images import BadImage, check_size, samples_of

_CONFIG = struct.Struct("<iff")  # compressedDepth's header: a format, and two of quantisation


def decode_depth(message: Any) -> np.ndarray:
    """Zero or NaN is unknown."""
    data = np.frombuffer(message.data, np.uint8)
    if hasattr(message, "format"):
        return _decompress(data, message.format.lower())
    floats = message.encoding.lower() == "32fc1"
    if not floats and message.encoding.lower() not in ("16uc1", "mono16"):
        raise BadImage(f"{message.encoding} is not depth.")
    check_size(message.width, message.height)
    kind = (">" if message.is_bigendian else "<") + ("f4" if floats else "u2")
    depth = samples_of(data, message, message.height, np.dtype(kind).itemsize).view(kind)
    return depth.astype(np.float32) / (1 if floats else 1000)


def _decompress(data: np.ndarray, label: str) -> np.ndarray:
    picture = data[_CONFIG.size * ("compresseddepth" in label) :]
    pixels = cv2.imdecode(picture, cv2.IMREAD_UNCHANGED) if len(picture) else None
    if pixels is None or pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise BadImage(f"The {label} frame is not depth in a PNG.")
    if "32fc1" not in label:
        return pixels / np.float32(1000)
    _, scale, offset = _CONFIG.unpack_from(data.data)
    return np.where(pixels > 0, scale / (pixels - np.float32(offset)), 0)
