"""Serialised ROS messages, read and made with no ROS installed."""

from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from frameblend_ros.camera.images import (
    COMPRESSED_IMAGE,
    FOREIGN_TYPES,
    IMAGE,
    BadImage,
    frame_of,
    label_of,
)
from frameblend_ros.camera.sampler import SECOND, cdr_stamp_ns

_FOXGLOVE = "builtin_interfaces/Time timestamp, string frame_id"
_FOREIGN = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header, int32 width, "
    "int32 height, string encoding, uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    "foxglove_msgs/msg/CompressedVideo": f"{_FOXGLOVE}, uint8[] data, string format",
    "foxglove_msgs/msg/CompressedImage": f"{_FOXGLOVE}, uint8[] data, string format",
    "foxglove_msgs/msg/RawImage": f"{_FOXGLOVE}, uint32 width, uint32 height, string encoding, "
    "uint32 step, uint8[] data",
}


@cache
def standard_types() -> Typestore:
    """Image and pose messages are alike in every distro, so a bag need not define them."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    for name, members in _FOREIGN.items():
        types.register(get_types_from_msg(members.replace(", ", "\n"), name))
    return types


class Message(NamedTuple):
    topic: str
    type: str  # such as sensor_msgs/msg/Image
    received_ns: int
    cdr: bytes  # as ROS 2 sends it, even if it comes from a ROS 1 bag or a video file

    def parse(self) -> Any:
        try:
            return standard_types().deserialize_cdr(self.cdr, self.type)
        except SerdeError as error:
            raise BadImage(f"A message on {self.topic} is not a valid {self.type}.") from error

    def standardised(self) -> "Message":
        """The same as sensor_msgs has it, for a computer that lacks the foreign package."""
        if self.type not in FOREIGN_TYPES:
            return self
        cdr = standard_image(self.parse(), cdr_stamp_ns(self.cdr))
        return self._replace(type=standard_type(self.type), cdr=cdr)


def standard_type(kind: str) -> str:
    if kind not in FOREIGN_TYPES:
        return kind
    return IMAGE if kind.endswith("RawImage") else COMPRESSED_IMAGE


def standard_image(picture: Any, stamp_ns: int) -> bytes:
    """Serialise anything that has an Image's fields, or a CompressedImage's."""
    types: Any = standard_types().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, SECOND))
    header = types["std_msgs/msg/Header"](stamp, frame_of(picture))
    data = np.frombuffer(picture.data, np.uint8)
    kind = IMAGE if hasattr(picture, "step") else COMPRESSED_IMAGE
    layout: tuple = (label_of(picture),)
    if kind == IMAGE:
        layout = (picture.height, picture.width, picture.encoding, 0, picture.step)
    return bytes(standard_types().serialize_cdr(types[kind](header, *layout, data), kind))


def image_message(rgb: np.ndarray, topic: str, stamp_ns: int) -> Message:
    height, width, _ = rgb.shape
    layout = {"height": height, "width": width, "encoding": "rgb8", "step": 3 * width}
    picture = SimpleNamespace(frame_id="camera", data=rgb.ravel(), **layout)
    return Message(topic, IMAGE, stamp_ns, standard_image(picture, stamp_ns))
