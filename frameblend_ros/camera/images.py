"""Turns Image and CompressedImage messages, from rclpy or from a bag, into RGB arrays."""

import io
import re
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from frameblend_ros.errors import UserError
from frameblend_ros.records import MAX_FRAME_PIXELS

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
REPUBLISH = (
    "Decode it with `ros2 run image_transport republish` and that codec's transport plugin, "
    "and set image_topic to the result."
)


class BadImage(UserError):
    """This frame cannot be used. The next one may be fine."""


class UnusableTopic(BadImage):
    """Every frame of the topic will have this fault."""


class Layout(NamedTuple):
    channels: int
    sample_bytes: int
    to_rgb: int | None  # OpenCV's conversion; None if the samples are RGB or grey already
    planar: bool = False  # half as many rows of chroma follow the rows of luma


_ANY_DEPTH = {
    "mono{}": (1, None),
    "rgb{}": (3, None),
    "bgr{}": (3, cv2.COLOR_BGR2RGB),
    "rgba{}": (4, cv2.COLOR_RGBA2RGB),
    "bgra{}": (4, cv2.COLOR_BGRA2RGB),
    "{}uc1": (1, None),
    "{}uc3": (3, cv2.COLOR_BGR2RGB),
    "{}uc4": (4, cv2.COLOR_BGRA2RGB),
    # ROS names a pattern from its first pixel, and OpenCV from the second of the second row.
    "bayer_rggb{}": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr{}": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg{}": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg{}": (1, cv2.COLOR_BayerGB2RGB),
}
LAYOUTS = {
    **{
        name.format(bits): Layout(channels, bits // 8, to_rgb)
        for name, (channels, to_rgb) in _ANY_DEPTH.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": Layout(1, 1, cv2.COLOR_YUV2RGB_NV12, planar=True),
    "nv21": Layout(1, 1, cv2.COLOR_YUV2RGB_NV21, planar=True),
}
_DEPTH = re.compile(r"16uc1|32fc1|64fc1|compresseddepth", re.IGNORECASE)
_VIDEO_CODEC = re.compile(r"h\.?26[456]|x26[45]|hevc|avc|av1|vp[89]|theora|mpeg", re.IGNORECASE)
_STILL_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
_JPEG_END = b"\xff\xd9"


def decode_image(message: Any) -> np.ndarray:
    """Return the picture as [height, width, 3] uint8, sharing no memory with the message."""
    pixels = _pixels(message)
    if pixels.dtype == np.uint16:
        # The full range maps to the full range, so brightness is steady from frame to frame.
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / 65535)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def unless_depth(message: Any, topic: str) -> Any:
    """RealSense labels its depth as mono16, so only the topic's name gives it away."""
    if getattr(message, "encoding", "") == "mono16" and "depth" in topic.lower():
        raise _depth("mono16")
    return message


def is_colour(message: Any) -> bool:
    return _pixels(message).ndim == 3


def rotate(rgb: np.ndarray, degrees: int) -> np.ndarray:
    """Turn a picture clockwise by a multiple of 90 degrees."""
    return np.ascontiguousarray(np.rot90(rgb, -degrees // 90))


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise BadImage(f"The frame is empty: {width} x {height} pixels.")
    if width * height > MAX_FRAME_PIXELS:
        raise _too_large(f"{width} x {height} pixels")


def _too_large(size: str) -> BadImage:
    return BadImage(f"The frame is {size}; the limit is {MAX_FRAME_PIXELS / 1e6:g} megapixels.")


def _depth(label: str) -> BadImage:
    return UnusableTopic(f"These are depth images ({label}). Set image_topic to a colour topic.")


def _pixels(message: Any) -> np.ndarray:
    """Return grey [height, width] or RGB [height, width, 3] samples of 8 or 16 bits."""
    compressed = hasattr(message, "format")
    label = (message.format if compressed else message.encoding).strip()
    if _DEPTH.search(label):
        raise _depth(label)
    data = np.frombuffer(message.data, np.uint8)
    try:
        return _decompress(data, label) if compressed else _unpack(data, label, message)
    except cv2.error as error:
        raise BadImage(f"The {label} frame cannot be decoded: {error.err}.") from error


def _unpack(data: np.ndarray, encoding: str, message: Any) -> np.ndarray:
    width = int(message.width)
    height = int(message.height)
    step = int(message.step)
    check_size(width, height)
    layout = LAYOUTS.get(encoding.lower())
    if layout is None:
        _refuse_video(encoding)
        raise UnusableTopic(
            f"The encoding {encoding!r} is not supported. "
            "Publish RGB, BGR, mono, Bayer, YUV 4:2:2, NV12 or NV21 images."
        )
    rows = height * 3 // 2 if layout.planar else height
    row_bytes = width * layout.channels * layout.sample_bytes
    if step < row_bytes or data.size < rows * step:
        raise BadImage(
            f"The buffer is too short for a {width} x {height} {encoding} frame: "
            f"{data.size} bytes, with step {step}."
        )
    samples = data[: rows * step].reshape(rows, step)[:, :row_bytes].copy()
    if layout.sample_bytes == 2:
        samples = samples.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    if layout.channels > 1:
        samples = samples.reshape(rows, width, layout.channels)
    return samples if layout.to_rgb is None else cv2.cvtColor(samples, layout.to_rgb)


def _decompress(data: np.ndarray, label: str) -> np.ndarray:
    broken = BadImage(f"The compressed frame ({label!r}, {data.size} bytes) is broken.")
    try:
        # Pillow reads only the header here. OpenCV cannot tell a size without decoding.
        picture = PIL.Image.open(io.BytesIO(data.data), formats=_STILL_FORMATS)
        check_size(*picture.size)
        if picture.format == "JPEG" and data[-2:].tobytes() != _JPEG_END:
            picture.load()  # fails if it is cut short, where OpenCV 4 would make up the rest
    except PIL.Image.DecompressionBombError as error:
        raise _too_large("too large") from error
    except (OSError, ValueError) as error:
        _refuse_video(label)
        raise broken from error
    pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise broken
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)  # drops alpha too
    # image_transport compresses a Bayer mosaic as a grey picture, and only the label says so.
    source = LAYOUTS.get(label.partition(";")[0].lower())
    if source and source.channels == 1 and source.to_rgb is not None and not source.planar:
        return cv2.cvtColor(pixels, source.to_rgb)
    return pixels


def _refuse_video(label: str) -> None:
    if _VIDEO_CODEC.search(label):
        raise UnusableTopic(f"These are {label} video packets, not pictures. {REPUBLISH}")
