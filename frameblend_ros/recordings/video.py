"""Reads a video file by presentation time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from frameblend_ros.camera.feed import Shot
from frameblend_ros.camera.images import check_size, rotate
from frameblend_ros.camera.poses import PoseTrack
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings

_END_SLACK_SECONDS = 2

# Before version 19, PyAV refuses a file whose title is not UTF-8.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class Video(Recording):
    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        with self._open() as container:
            # FFmpeg's tty format would draw any text file as a video.
            if not container.streams.video or container.format.name == "tty":
                raise UserError(f"{path} is not a bag and holds no video.")
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise UserError(f"{path} uses a video codec that FFmpeg cannot decode.")
            check_size(stream.width, stream.height)
            self.duration = (container.duration or 0) / av.time_base

    def shots(self, poses: PoseTrack) -> Iterator[Shot]:
        with self._open() as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            for index, picture in enumerate(self._pictures(container)):
                if picture.pts is None or picture.time_base is None:  # a bare stream
                    time_ns = round(index * SECOND / (stream.guessed_rate or 25))
                else:
                    time_ns = round(picture.pts * picture.time_base * SECOND)
                yield Shot(time_ns, time_ns, partial(_upright, picture))

    def _open(self) -> InputContainer:
        try:
            # An absolute path is never taken for a URL.
            return av.open(str(self.path.absolute()), **_LENIENT_TAGS)
        except av.FFmpegError as error:
            raise UserError(
                f"{self.path} is not a bag or a readable video: {error.strerror}."
            ) from error

    def _pictures(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        video = container.streams.video[0]
        reached = 0.0
        try:
            # The duration is that of the longest stream, which may be the sound.
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end))
                if packet.stream is video:
                    yield from self._decode(packet)
        except av.FFmpegError as error:
            self.note_damage(f"{self.path} is read only up to its damage: {error.strerror}.")
        if 0 < reached < self.duration - _END_SLACK_SECONDS:
            self.note_damage(f"{self.path} is cut short at {reached:.0f} of {self.duration:.0f} s.")

    def _decode(self, packet: av.Packet) -> list[Any]:
        try:
            return packet.decode()
        except av.InvalidDataError:
            self.note_damage(f"{self.path} is damaged. Some frames cannot be decoded.")
            return []


def _upright(picture: av.VideoFrame) -> np.ndarray:
    check_size(picture.width, picture.height)
    quarter_turns = round(picture.rotation / 90)  # anticlockwise
    return rotate(picture.to_ndarray(format="rgb24"), -90 * quarter_turns)
