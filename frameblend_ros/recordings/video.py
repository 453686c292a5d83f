"""Reads a video file, or segments one after another, by presentation time."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from frameblend_ros.camera.images import check_size
from frameblend_ros.camera.packets import upright
from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.camera.shot import Shot
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings

_END_SLACK_SECONDS = 2
_CLOCK_RESTART_NS = 10 * SECOND  # a larger step, in a format whose clock may jump

# Before version 19, PyAV refuses a file whose title is not UTF-8.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class Video(Recording):
    def __init__(self, path: Path, files: list[Path], settings: Settings) -> None:
        super().__init__(path, settings)
        self.files = []
        faults = []
        for file in files:
            try:
                with _open(file) as container:
                    _stream(container, file)
                    self.duration += 0 if _may_jump(container) else _duration(container)
                self.files.append(file)
            except UserError as error:
                faults.append(error)
        if not self.files:
            raise faults[0]
        for fault in faults:
            self.note_damage(str(fault))

    def shots(self, rig: Rig) -> Iterator[tuple[str, Shot]]:
        last_ns = None
        step_ns = shift_ns = 0
        for file in self.files:
            with _open(file) as container:
                stream = _stream(container, file)
                stream.codec_context.thread_type = "AUTO"
                aspect = float(stream.sample_aspect_ratio or 1)
                period_ns = round(SECOND / (stream.guessed_rate or 25))
                for index, picture in enumerate(self._pictures(container, stream, file)):
                    if picture.pts is None or picture.time_base is None:  # a bare stream
                        own_ns = index * period_ns
                    else:
                        own_ns = round(picture.pts * picture.time_base * SECOND)
                    if last_ns is not None:
                        jumped = not -SECOND < own_ns + shift_ns - last_ns < _CLOCK_RESTART_NS
                        if not index or (jumped and _may_jump(container)):
                            shift_ns = last_ns + (step_ns or period_ns) - own_ns
                        step_ns = max(0, own_ns + shift_ns - last_ns)
                    last_ns = own_ns + shift_ns
                    yield (
                        self.image_topic,
                        Shot(last_ns, last_ns, partial(upright, picture, aspect)),
                    )

    def _pictures(
        self, container: InputContainer, video: Any, file: Path
    ) -> Iterator[av.VideoFrame]:
        reached = 0.0
        try:
            # The duration is that of the longest stream, which may be the sound.
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end))
                if packet.stream is video:
                    yield from self._decode(packet, file)
        except av.FFmpegError as error:
            self.note_damage(f"{file} is read only up to its damage: {error.strerror}.")
        if 0 < reached < _duration(container) - _END_SLACK_SECONDS and not _may_jump(container):
            self.note_damage(
                f"{file} is cut short at {reached:.0f} of {_duration(container):.0f} s."
            )

    def _decode(self, packet: av.Packet, file: Path) -> list[Any]:
        try:
            return packet.decode()
        except av.InvalidDataError:
            self.note_damage(f"{file} is damaged. Some frames cannot be decoded.")
            return []


def _open(file: Path) -> InputContainer:
    try:
        return av.open(str(file.absolute()), **_LENIENT_TAGS)  # that is never taken for a URL
    except av.FFmpegError as error:
        raise UserError(f"{file} is not a bag or a readable video: {error.strerror}.") from error


def _stream(container: InputContainer, file: Path) -> Any:
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover]
    # FFmpeg's tty format would draw any text file as a video.
    if not streams or container.format.name == "tty":
        raise UserError(f"{file} is not a bag and holds no video.")
    if streams[0].codec_context is None:
        raise UserError(f"{file} uses a video codec that FFmpeg cannot decode.")
    check_size(streams[0].codec_context.width, streams[0].codec_context.height)
    return streams[0]


def _duration(container: InputContainer) -> float:
    return (container.duration or 0) / av.time_base


def _may_jump(container: InputContainer) -> bool:
    return bool(container.format.flags & av.format.Flags.ts_discont.value)
