"""One camera: which of its shots become frames, and its calibration and depth."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from frameblend_ros.camera.depth import decode_depth
from frameblend_ros.camera.images import BadImage, Contrast, decode_image, frame_of
from frameblend_ros.camera.packets import PacketDecoder, codec_of
from frameblend_ros.camera.sampler import CLOCK_JUMP_NS, SECOND, Moment, Sampler
from frameblend_ros.camera.shot import Shot

DEPTH_SKEW_NS = SECOND // 10  # the most between a picture and its depth
Parse = Callable[[], Any]  # deserialises a message, or raises BadImage


@dataclass
class Taken:
    """A picture that waits for its pose and its depth."""

    feed: "Feed"
    shot: Shot
    moment: Moment
    rgb: np.ndarray  # as the camera gave it
    glance: bool
    t: float = 0.0
    depth: Shot | None = None

    def offer_depth(self, depth: Shot) -> None:
        best = self._skew(self.depth) if self.depth else DEPTH_SKEW_NS
        self.depth = depth if self._skew(depth) < best else self.depth

    def _skew(self, depth: Shot) -> int:
        by_stamp = abs(depth.stamp_ns - self.moment.stamp_ns)
        one_clock = self.moment.stamp_ns and by_stamp < CLOCK_JUMP_NS
        return by_stamp if one_clock else abs(depth.received_ns - self.shot.received_ns)


class Feed:
    def __init__(self, name: str) -> None:
        self.name = name
        self.frame_id = ""  # of its optical frame
        self.info: Any = None  # the newest CameraInfo
        self.depths: deque[Shot] = deque(maxlen=4)
        self.sampled = 0
        self.skipped = 0
        self.fault: BadImage | None = None  # of the newest shot that was due
        self._contrast = Contrast()
        self._packets: PacketDecoder | None = None
        self._knows_its_kind = False
        self.restart()

    def restart(self) -> None:
        """Sample the next shot at once."""
        self.sampler = Sampler(1)
        self.glances = Sampler(1)

    def shots(self, stamp_ns: int, received_ns: int, wall_ns: int, parse: Parse) -> list[Shot]:
        """The pictures in an image message. Only video packets are parsed before they are due."""
        shot = Shot(stamp_ns, received_ns, lambda: self._decode(parse()), wall_ns)
        if self._knows_its_kind and not self._packets:
            return [shot]
        try:
            message = parse()
            self.frame_id = frame_of(message)
            codec = codec_of(message)
            self._packets = (self._packets or PacketDecoder(codec)) if codec else None
        except BadImage as error:
            self.fault = error
            return [shot]
        self._knows_its_kind = True
        return self._packets.shots(bytes(message.data), shot) if self._packets else [shot]

    def depth_shot(self, stamp_ns: int, received_ns: int, parse: Parse, trusted: bool) -> Shot:
        def decode() -> np.ndarray:
            message = parse()
            if not trusted and frame_of(message) != self.frame_id:
                raise BadImage("The depth is in another frame, so it is not aligned.")
            return decode_depth(message)

        return Shot(stamp_ns, received_ns, decode)

    def take(self, shot: Shot, fps: float, glance_fps: float) -> Taken | None:
        self.sampler.fps = fps
        self.glances.fps = glance_fps
        due = self.sampler.offer(shot.stamp_ns, shot.received_ns)
        spare = self.glances.offer(shot.stamp_ns, shot.received_ns)
        if not (moment := due or (spare if glance_fps > fps else None)):
            return None
        try:
            rgb = shot.decode()
        except BadImage as error:
            if due:
                self.skipped += 1
                self.fault = error
            return None
        self.glances.take(moment)
        if due:
            self.sampler.take(moment)
            self.sampled += 1
        self.fault = None
        taken = Taken(self, shot, moment, rgb, glance=not due)
        for depth in self.depths:
            taken.offer_depth(depth)
        return taken

    def _decode(self, message: Any) -> np.ndarray:
        self.frame_id = frame_of(message)
        self._knows_its_kind = not codec_of(message)  # a camera may come back changed
        return decode_image(message, self.name, self._contrast)
