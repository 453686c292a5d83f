"""Chooses a bag's camera and pose topics. `types` maps each topic to its message type."""

import logging
import re
from collections.abc import Callable, Iterable
from typing import Any

from frameblend_ros.camera.images import IMAGE_TYPES, REPUBLISH, BadImage, is_colour
from frameblend_ros.camera.poses import POSE_TYPES
from frameblend_ros.errors import UserError

log = logging.getLogger(__name__)
_VIDEO_TYPES = re.compile(r"CompressedVideo|FFMPEGPacket|theora|H26[45]")
# These topics say where the robot should be, not where it is.
_COMMANDED_POSE = re.compile(r"goal|target|setpoint|waypoint|initial_?pose", re.IGNORECASE)


def choose_image_topic(types: dict[str, str], wanted: str, first: Callable[[str], Any]) -> str:
    """`first` gives a topic's first readable message, or raises BadImage."""
    if wanted:
        return _named(types, wanted, "image_topic", IMAGE_TYPES)
    cameras = [topic for topic, kind in types.items() if kind in IMAGE_TYPES]
    if not cameras:
        raise UserError(f"It has no image topic.{_video_hint(types.values())}{_listed(types)}")
    if len(cameras) == 1:
        return cameras[0]
    looks = {topic: _look(topic, first) for topic in cameras}
    best = [topic for topic in cameras if looks[topic] == "colour"]
    best = best or [topic for topic in cameras if looks[topic] == "grey"]
    if len(best) != 1:
        raise UserError(f"Choose one of its image topics with --image-topic.{_listed(looks)}")
    log.info("Of %d image topics, using %s.", len(cameras), best[0])
    return best[0]


def choose_pose_topic(types: dict[str, str], wanted: str) -> str:
    """Return an empty string if there is no one clear choice."""
    if wanted:
        return "" if wanted == "none" else _named(types, wanted, "pose_topic", POSE_TYPES)
    tracks = [
        topic
        for topic, kind in types.items()
        if kind in POSE_TYPES and not _COMMANDED_POSE.search(topic)
    ]
    if len(tracks) > 1:
        log.warning("For poses, choose with --pose-topic: %s.", ", ".join(sorted(tracks)))
    return tracks[0] if len(tracks) == 1 else ""


def _named(types: dict[str, str], wanted: str, setting: str, kinds: tuple[str, ...]) -> str:
    bare = wanted.lstrip("/")
    topic = next((name for name in (wanted, bare, f"/{bare}") if name in types), None)
    if topic is None:
        raise UserError(f"It has no messages on the {setting} {wanted}.{_listed(types)}")
    if types[topic] not in kinds:
        raise UserError(
            f"The {setting} {topic} is {types[topic]}, not {' or '.join(kinds)}."
            f"{_video_hint([types[topic]])}"
        )
    return topic


def _look(topic: str, first: Callable[[str], Any]) -> str:
    try:
        return "colour" if is_colour(first(topic)) else "grey"
    except BadImage as error:
        return str(error)


def _video_hint(kinds: Iterable[str]) -> str:
    videos = sorted(set(filter(_VIDEO_TYPES.search, kinds)))
    return f" {videos[0]} holds video packets, not pictures. {REPUBLISH}" if videos else ""


def _listed(notes: dict[str, str]) -> str:
    lines = "".join(f"\n  {topic}: {note}" for topic, note in sorted(notes.items()))
    return f" Topics:{lines}" if notes else " It holds no messages."
