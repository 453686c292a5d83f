"""Serialised ROS messages, read and made with no ROS installed."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from frameblend_ros.camera.images import IMAGE, BadImage
from frameblend_ros.camera.sampler import SECOND


@cache
def standard_types() -> Typestore:
    """Image and pose messages are alike in every distro, so a bag need not define them."""
    return get_typestore(Stores.ROS2_HUMBLE)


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


def image_message(rgb: np.ndarray, topic: str, stamp_ns: int) -> Message:
    types: Any = standard_types().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, SECOND))
    header = types["std_msgs/msg/Header"](stamp, "camera")
    height, width, _ = rgb.shape
    image = types[IMAGE](header, height, width, "rgb8", 0, 3 * width, rgb.ravel())
    return Message(topic, IMAGE, stamp_ns, bytes(standard_types().serialize_cdr(image, IMAGE)))
