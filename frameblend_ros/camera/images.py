"""Turns Image and CompressedImage messages, from rclpy or from a bag, into RGB arrays."""

import io
import re
from contextlib import suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from frameblend_ros.errors import UserError
from frameblend_ros.records import MAX_FRAME_PIXELS

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
# On the wire, each of these starts with its stamp.
FOREIGN_TYPES = (
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    *(f"foxglove_msgs/msg/{name}" for name in ("CompressedVideo", "CompressedImage", "RawImage")),
)
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE, *FOREIGN_TYPES)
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
_DEPTH = re.compile(r"32fc1|64fc1|compresseddepth", re.IGNORECASE)
_INFRARED = re.compile(
    r"(?<![a-z])((lw|n|sw)?ir|infra[a-z]*|therm[a-z]*|amplitude|intensity|boson|lepton)(?![a-z])"
)
_VIDEO_CODEC = re.compile(r"h\.?26[456]|x26[45]|hevc|avc|av1|vp[89]|theora|mpeg", re.IGNORECASE)
_STILL_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
_JPEG_START = b"\xff\xd8\xff"
_JPEG_END = b"\xff\xd9"
# By EXIF's orientation: whether to mirror, and then how far to turn clockwise.
_ORIENTATIONS = {
    2: (1, 0),
    3: (0, 180),
    4: (1, 180),
    5: (1, 270),
    6: (0, 90),
    7: (1, 90),
    8: (0, 270),
}


class Contrast:
    """Maps 16 bits to 8. A thermal or 12-bit camera's sliver of the range is stretched."""

    def __init__(self) -> None:
        self._low = self._high = 0.0

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        low, high = np.percentile(samples[::3, ::3], (0.5, 99.5))  # leaves out bad pixels
        if high - low > 2**14 or high == low:
            return cv2.convertScaleAbs(samples, alpha=255 / 65535)
        high = max(high, low + 64)  # less is noise
        # The mapping is kept while it fits, so that a still view stays still.
        if max(abs(low - self._low), abs(high - self._high)) > 0.15 * (high - low):
            self._low, self._high = low, high
        scaled = (samples - np.float32(self._low)) * np.float32(255 / (self._high - self._low))
        return scaled.clip(0, 255).round().astype(np.uint8)


def decode_image(message: Any, topic: str = "", contrast: Contrast | None = None) -> np.ndarray:
    """Return the picture as [height, width, 3] uint8, sharing no memory with the message."""
    return _as_rgb(_pixels(message, topic), contrast)


def decode_file(data: bytes, name: str) -> np.ndarray:
    return _as_rgb(_decompress(np.frombuffer(data, np.uint8), name), None)


def is_colour(message: Any, topic: str) -> bool:
    return _pixels(message, topic).ndim == 3


def label_of(message: Any) -> str:
    return (message.format if hasattr(message, "format") else message.encoding).strip()


def frame_of(message: Any) -> str:
    return getattr(message, "header", message).frame_id.lstrip("/")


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


def _as_rgb(pixels: np.ndarray, contrast: Contrast | None) -> np.ndarray:
    if pixels.dtype == np.uint16:
        pixels = (contrast or Contrast())(pixels)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def _is_depth(label: str, topic: str) -> bool:
    """Drivers give depth and infrared each other's labels, so the topic's name decides."""
    after_depth = topic.lower().rpartition("depth")[2]
    infrared = _INFRARED.search(after_depth) and "_to_" not in after_depth
    named = "16uc1" in label.lower() or ("mono16" in label.lower() and "depth" in topic.lower())
    return bool(_DEPTH.search(label) or (named and not infrared))


def _pixels(message: Any, topic: str) -> np.ndarray:
    """Return grey [height, width] or RGB [height, width, 3] samples of 8 or 16 bits."""
    label = label_of(message)
    if _is_depth(label, topic):
        raise _depth(label)
    data = np.frombuffer(message.data, np.uint8)
    try:
        if not hasattr(message, "step"):
            return _decompress(data, label)
        if data[:3].tobytes() == _JPEG_START:  # usb_cam labels these as YUV
            with suppress(BadImage):
                return _decompress(data, label)
        return _unpack(data, label, message)
    except cv2.error as error:
        raise BadImage(f"The {label} frame cannot be decoded: {error.err}.") from error


def samples_of(data: np.ndarray, message: Any, rows: int, pixel_bytes: int) -> np.ndarray:
    """Return the bytes [rows, row bytes] of a raw image, less any padding."""
    row_bytes = int(message.width) * pixel_bytes
    step = int(message.step)
    # Drivers give a step of zero, in pixels or of the whole frame. The buffer's size settles it.
    if (step < row_bytes or data.size < rows * step) and data.size == rows * row_bytes:
        step = row_bytes
    if step < row_bytes or data.size < rows * step:
        raise BadImage(
            f"The buffer is too short for a {message.width} x {message.height} "
            f"{message.encoding} frame: {data.size} bytes, with step {step}."
        )
    return data[: rows * step].reshape(rows, step)[:, :row_bytes].copy()


def _unpack(data: np.ndarray, encoding: str, message: Any) -> np.ndarray:
    width = int(message.width)
    height = int(message.height)
    check_size(width, height)
    layout = LAYOUTS.get(encoding.lower() or ("mono8" if data.size == width * height else ""))
    if layout is None:
        _refuse_video(encoding)
        raise UnusableTopic(
            f"The encoding {encoding!r} is not supported. "
            "Publish RGB, BGR, mono, Bayer, YUV 4:2:2, NV12 or NV21 images."
        )
    rows = height * 3 // 2 if layout.planar else height
    samples = samples_of(data, message, rows, layout.channels * layout.sample_bytes)
    if layout.sample_bytes == 2:
        samples = samples.view(">u2" if getattr(message, "is_bigendian", 0) else "<u2").astype(
            np.uint16
        )
    if layout.channels > 1:
        samples = samples.reshape(rows, width, layout.channels)
    return samples if layout.to_rgb is None else cv2.cvtColor(samples, layout.to_rgb)


def _decompress(data: np.ndarray, label: str) -> np.ndarray:
    broken = BadImage(f"The compressed frame ({label!r}, {data.size} bytes) is broken.")
    try:
        # Pillow reads only the header here. OpenCV cannot tell a size without decoding.
        picture = PIL.Image.open(io.BytesIO(data.data), formats=_STILL_FORMATS)
        check_size(*picture.size)
        mirrored, turn = _ORIENTATIONS.get(picture.getexif().get(0x0112, 1), (0, 0))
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
    if picture.format == "JPEG":
        pixels = rotate(pixels[:, ::-1] if mirrored else pixels, turn)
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
