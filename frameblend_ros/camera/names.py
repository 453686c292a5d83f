"""What a camera's topic says of its neighbours, by image_transport's conventions."""

import re
from collections.abc import Iterable

_TRANSPORT = re.compile(r"/(compressed(Depth)?|ffmpeg|foxglove|theora|zstd|h26[45]|data)$")
_FORM = re.compile(r"(^|/)(image|rgb|color|raw|rect|compressed)(_[a-z_]+)?$")


def home_of(topic: str) -> str:
    """The namespace that a camera's raw, compressed and rectified pictures share."""
    plain = _TRANSPORT.sub("", topic)
    return _FORM.sub("", plain) if _FORM.search(plain) else plain


def info_topics(topic: str) -> list[str]:
    """Where its CameraInfo may be, likeliest first."""
    plain = _TRANSPORT.sub("", topic)
    parent, slash, _ = plain.rpartition("/")
    return [f"{parent}{slash}camera_info", f"{plain}/camera_info"]


def depth_topic(topic: str, others: Iterable[str]) -> str:
    """The likeliest to be aligned with it, of the depth topics of the same device."""
    home = home_of(topic)
    device = re.sub(r"/(colou?r|rgb|left)$", "", home)
    named = re.compile(rf"{re.escape(device)}/([^/]*depth[^/]*)(/|$)")
    found = [name for name in others if name != topic and named.match(name)]
    return min(
        found,
        key=lambda name: (not re.search("align|regist", name), "infra" in name, len(name), name),
        default="",
    )
