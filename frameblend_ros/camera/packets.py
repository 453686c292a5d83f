"""Decodes a topic of video packets. Every packet counts, since later pictures rest on it."""

import re
from collections import deque
from functools import partial
from typing import Any

import av
import numpy as np

from frameblend_ros.camera.images import UnusableTopic, check_size, label_of, rotate
from frameblend_ros.camera.shot import Shot

_CODECS = {"h264": r"h\.?264|x264|avc", "hevc": r"h\.?265|x265|hevc", "av1": "av1", "vp9": "vp9"}
_REORDERED = 32  # packets that a picture may come out behind


def codec_of(message: Any) -> str:
    """Empty for a still picture."""
    label = label_of(message).lower()
    return next((codec for codec, pattern in _CODECS.items() if re.search(pattern, label)), "")


def upright(picture: av.VideoFrame, aspect: float = 1) -> np.ndarray:
    """`aspect` is a pixel's width over its height."""
    width = round(picture.width * aspect)
    check_size(width, picture.height)
    quarter_turns = round(picture.rotation / 90)  # anticlockwise
    return rotate(picture.to_ndarray(width=width, format="rgb24"), -90 * quarter_turns)


class PacketDecoder:
    def __init__(self, codec: str) -> None:
        try:
            self._decoder: Any = av.CodecContext.create(codec, "r")
        except ValueError as error:
            raise UnusableTopic(f"These are {codec} packets, which PyAV cannot decode.") from error
        self._sent: deque[Shot] = deque(maxlen=_REORDERED)

    def shots(self, data: bytes, shot: Shot) -> list[Shot]:
        """Pictures come out from the first key frame on. `shot` has this packet's times."""
        self._sent.append(shot)
        try:
            pictures = self._decoder.decode(av.Packet(data)) if data else []
        except av.FFmpegError:
            pictures = []
        if not pictures and len(self._sent) > self._decoder.reorder_depth:
            self._sent.popleft()  # it will never show
        aspect = float(self._decoder.sample_aspect_ratio or 1)
        times = (self._sent.popleft() if self._sent else shot for _ in pictures)
        return [
            at._replace(decode=partial(upright, picture, aspect))
            for at, picture in zip(times, pictures, strict=True)
        ]
