"""Chooses the topics of a bag that are used. `types` maps each topic to its message type."""

import logging
import re
from collections.abc import Callable, Iterable

from frameblend_ros.camera.images import IMAGE_TYPES, REPUBLISH, BadImage
from frameblend_ros.camera.lens import INFO_TYPES
from frameblend_ros.camera.names import depth_topic, home_of, info_topics
from frameblend_ros.camera.poses import POSE_TYPES
from frameblend_ros.camera.transforms import TF_TYPES
from frameblend_ros.errors import UserError
from frameblend_ros.recordings.source import Camera
from frameblend_ros.settings import Settings, listed

log = logging.getLogger(__name__)
_VIDEO_TYPES = re.compile(r"theora|H26[45]")
_STEREO = re.compile(r"/(right|left|infra[12])(?=/|$)")
# These topics say where the robot should be, not where it is.
_COMMANDED_POSE = re.compile(r"goal|target|setpoint|waypoint|initial_?pose", re.IGNORECASE)


def choose_cameras(
    types: dict[str, str], settings: Settings, is_colour: Callable[[str], bool]
) -> list[Camera]:
    """`is_colour` raises BadImage for a topic that has no pictures."""
    pictures = [topic for topic, kind in types.items() if kind in IMAGE_TYPES]
    named = [
        _named(types, name, "image_topic", IMAGE_TYPES) for name in listed(settings.image_topic)
    ]
    cameras = []
    for index, image in enumerate(named or [_only_camera(types, pictures, is_colour)]):
        info = next((topic for topic in info_topics(image) if types.get(topic) in INFO_TYPES), "")
        wanted = settings.depth_topic_of(index)
        depth = depth_topic(image, pictures) if info and not wanted else ""
        if wanted not in ("", "none"):
            depth = _named(types, wanted, "depth_topic", IMAGE_TYPES)
        cameras.append(Camera(image, info, depth))
    return cameras


def choose_tf_topics(types: dict[str, str], settings: Settings) -> list[str]:
    """A robot in a namespace has its TF there, which is clear if the bag has no other."""
    found = [topic for topic, kind in types.items() if kind in TF_TYPES]
    wanted = [
        t for t in found if t.removesuffix("_static").strip("/") == settings.tf_topic.strip("/")
    ]
    lone = len({topic.removesuffix("_static") for topic in found}) == 1
    return [] if settings.pose_topic == "none" else wanted or (found if lone else [])


def _only_camera(types: dict[str, str], topics: list[str], is_colour: Callable[[str], bool]) -> str:
    if not topics:
        raise UserError(f"It has no image topic.{_video_hint(types.values())}{_listed(types)}")
    if len(topics) == 1:
        return topics[0]
    looks = {topic: _look(topic, is_colour) for topic in topics}
    best = [topic for topic in topics if looks[topic] == "colour"]
    best = best or [topic for topic in topics if looks[topic] == "grey"]
    if len({_STEREO.sub("/left", home_of(topic)) for topic in best}) != 1:
        raise UserError(f"Choose from its image topics with --image-topic.{_listed(looks)}")
    chosen = min(best, key=lambda topic: (home_of(topic), len(topic), topic))
    log.info("Of %d image topics, using %s.", len(topics), chosen)
    return chosen


def choose_pose_topic(types: dict[str, str], wanted: str, has_tf: bool) -> str:
    """Return an empty string if there is no one clear choice."""
    if wanted:
        return "" if wanted == "none" else _named(types, wanted, "pose_topic", POSE_TYPES)
    tracks = [
        topic
        for topic, kind in types.items()
        if kind in POSE_TYPES and not _COMMANDED_POSE.search(topic)
    ]
    if len(tracks) > 1 and not has_tf:
        log.warning("For poses, choose with --pose-topic: %s.", ", ".join(sorted(tracks)))
    return tracks[0] if len(tracks) == 1 else ""


def _named(types: dict[str, str], wanted: str, setting: str, kinds: tuple[str, ...]) -> str:
    bare = wanted.lstrip("/")
    topic = next((name for name in (wanted, bare, f"/{bare}") if name in types), None)
    if topic is None:
        raise UserError(f"It has no messages on the {setting} {wanted}.{_listed(types)}")
    if types[topic] not in kinds:
        raise UserError(
            f"The {setting} {topic} is {types[topic]}, not {' or '.join(kinds[:3])}."
            f"{_video_hint([types[topic]])}"
        )
    return topic


def _look(topic: str, is_colour: Callable[[str], bool]) -> str:
    try:
        return "colour" if is_colour(topic) else "grey"
    except BadImage as error:
        return str(error)


def _video_hint(kinds: Iterable[str]) -> str:
    videos = sorted(set(filter(_VIDEO_TYPES.search, kinds)))
    return f" {videos[0]} holds video packets, not pictures. {REPUBLISH}" if videos else ""


def _listed(notes: dict[str, str]) -> str:
    lines = "".join(f"\n  {topic}: {note}" for topic, note in sorted(notes.items()))
    return f" Topics:{lines}" if notes else " It holds no messages."
