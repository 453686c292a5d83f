"""The demo's mission: a made-up drive past photos that ship with scikit-image.

The cat (Stefan van der Walt) and the coffee (Rachel Michetti) are CC0. The rocket (SpaceX) and
the astronaut (NASA) are in the public domain.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.rosbag2 import Writer

from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.scoring import in_spans, is_correct
from frameblend_ros.recordings.messages import Message, image_message, standard_types
from frameblend_ros.records import Answer

_FPS = 5
_SCENE_SECONDS = 4
_SPEED = 0.5  # m/s along x
_START_NS = 1_700_000_000 * SECOND
_POSE = "geometry_msgs/msg/PoseStamped"


class Scene(NamedTuple):
    photo: str  # a function in skimage.data
    question: str
    accept: tuple[str, ...]


SCENES = (
    Scene("chelsea", "What animal did you see?", ("cat", "kitten")),
    Scene("coffee", "What drink was in the cup?", ("coffee", "espresso")),
    Scene("astronaut", "What color was the astronaut's suit?", ("orange",)),
    Scene("rocket", "What is standing on the launch pad?", ("rocket",)),
)
WATCHED = "person"  # the astronaut
PRESENT = "Where did you see the cat?"
ABSENT = "Did you see a bicycle?"


def is_right(scene: Scene, answer: Answer) -> bool:
    """The words must be right, and the best evidence must come from the scene."""
    start = SCENES.index(scene) * _SCENE_SECONDS
    return (
        is_correct("words", answer.text, scene.accept)
        and bool(answer.evidence)
        and in_spans(answer.evidence[0].t, [(start, start + _SCENE_SECONDS)])
    )


def write_mission(folder: Path) -> Path:
    return write_bag(folder, _messages())


def write_bag(folder: Path, messages: Iterable[Message]) -> Path:
    with Writer(folder, version=8) as bag:
        connections: dict[str, Any] = {}
        for message in messages:
            if message.topic not in connections:
                connections[message.topic] = bag.add_connection(
                    message.topic, message.type, typestore=standard_types()
                )
            bag.write(connections[message.topic], message.received_ns, message.cdr)
    return folder


def _messages() -> Iterator[Message]:
    for tick, rgb in enumerate(view for scene in SCENES for view in _pan(_photo(scene.photo))):
        stamp_ns = _START_NS + tick * SECOND // _FPS
        yield pose_message(_SPEED * tick / _FPS, stamp_ns)
        yield image_message(rgb, "/camera/image_raw", stamp_ns)


def _photo(name: str) -> np.ndarray:
    try:
        import skimage.data
    except ModuleNotFoundError as error:
        raise UserError("The demo's photos come with scikit-image: pip install it.") from error
    return getattr(skimage.data, name)()


def _pan(photo: np.ndarray) -> Iterator[np.ndarray]:
    """Slide across the photo, as a passing camera would."""
    margin = photo.shape[1] // 10
    for left in np.linspace(0, margin, _SCENE_SECONDS * _FPS, dtype=int):
        yield cv2.resize(photo[:, left : photo.shape[1] - margin + left], (480, 360))


def pose_message(x: float, stamp_ns: int) -> Message:
    def make(name: str, *fields: Any) -> Any:
        return standard_types().types[name.replace("/", "/msg/")](*fields)

    y = math.sin(x / 1.2)  # a slalom
    yaw = math.atan(math.cos(x / 1.2) / 1.2)
    header = make(
        "std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, SECOND)), "map"
    )
    pose = make(
        "geometry_msgs/Pose",
        make("geometry_msgs/Point", x, y, 0.0),
        make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)),
    )
    cdr = standard_types().serialize_cdr(make("geometry_msgs/PoseStamped", header, pose), _POSE)
    return Message("/pose", _POSE, stamp_ns, bytes(cdr))
