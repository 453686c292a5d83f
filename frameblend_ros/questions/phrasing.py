"""Times, places and things in words. They come from data, since a model would invent them."""

import math
import re
from datetime import datetime, timedelta

from frameblend_ros.records import Pose, Position

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """The largest unit that fits, and the next while that still matters."""
    rest = round(seconds)
    parts: list[str] = []
    for unit, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
            if len(parts) == 2 or count >= 10:
                break
    return " ".join(filter(None, parts)) or "under a second"


def clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds)))


def moment(t: float, wall_ns: int, now: float, wall_now: datetime | None) -> str:
    """The time of day in the robot's zone if that is known, and otherwise the mission's time."""
    if not wall_ns:
        return clock(t).removeprefix("0:").removeprefix("0") if t < 3600 else clock(t)
    wall = datetime.fromtimestamp(wall_ns // 10**9)
    date = "" if wall_now and wall.date() == wall_now.date() else f" on {wall.day} {wall:%B}"
    return f"{wall:%H:%M:%S}{date}" if now - t < 600 else f"{wall:%H:%M}{date}"


def ago(seconds: float) -> str:
    return f"{duration(seconds)} ago" if seconds >= 1 else "just now"


def place(pose: Pose) -> str:
    yaw = math.atan2(2 * (pose.qw * pose.qz + pose.qx * pose.qy), 1 - 2 * (pose.qy**2 + pose.qz**2))
    frame = f" in {pose.frame_id}" if pose.frame_id else ""
    return f"x={pose.x:.2f} y={pose.y:.2f} z={pose.z:.2f} yaw={math.degrees(yaw):.0f} deg{frame}"


def roughly(pose: Pose | Position) -> str:
    frame = f" in {pose.frame_id}" if pose.frame_id else ""
    return f"({round(pose.x, 1) + 0:g}, {round(pose.y, 1) + 0:g}){frame}"


def area(name: str) -> str:
    """ "The kitchen", but "bay 3" and "Dock B"."""
    bare = name[0].isupper() or name.startswith("the ") or re.search(r"\d|\b\w$|'", name)
    return name if bare else f"the {name}"


def blind_spots(cameras: list[str]) -> str:
    return (
        f"I had no view from {' or '.join(cameras)} for some or all of that time."
        if cameras
        else ""
    )


def metres(length: float) -> str:
    return f"{round(length, 1 if length < 3 else None):g} m"


def the(name: str) -> str:
    return name.replace("person", "someone", 1) if name.split()[0] == "person" else f"the {name}"


def any_of(name: str) -> str:
    return name.replace("person", "anyone", 1) if name.split()[0] == "person" else f"any {name}"
