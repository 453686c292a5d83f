"""Times and places in words. They come from evidence, since a model would invent them."""

import math
from datetime import timedelta

from frameblend_ros.records import Evidence, Pose

_OPENINGS = {
    True: "I saw that",
    False: "I do not think I saw that. The closest match is",
    None: "The best match is",
}


def when_and_where(seen: Evidence, now: float, confirmed: bool | None) -> str:
    """`confirmed` is whether the frame shows what was asked for, or None if nothing checked."""
    # Not "ago": the camera may be stale, or the mission a saved one.
    age = f"{duration(now - seen.t)} before" if now > seen.t else "in"
    where = f", from {place(seen.pose)}" if seen.pose else ""
    when = f"{duration(seen.t)} into the mission, {age} the latest frame"
    return f"{_OPENINGS[confirmed]} {when}{where}."


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds)))


def place(pose: Pose) -> str:
    yaw = math.atan2(2 * (pose.qw * pose.qz + pose.qx * pose.qy), 1 - 2 * (pose.qy**2 + pose.qz**2))
    frame = f" in {pose.frame_id}" if pose.frame_id else ""
    return f"x={pose.x:.2f} y={pose.y:.2f} z={pose.z:.2f} yaw={math.degrees(yaw):.0f} deg{frame}"
