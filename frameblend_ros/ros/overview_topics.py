"""The overview as latched topics, for the console and RViz: publishing them, and following them."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Point, PoseStamped, Vector3
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from frameblend_ros.camera.sampler import SECOND, header_stamp_ns
from frameblend_ros.msg import Span, Watched
from frameblend_ros.ros.conversions import jpeg_to_msg, pose_from_msg, pose_to_msg, time_to_msg
from frameblend_ros.ros.qos import LATCHED
from frameblend_ros.service.overview import Area, Floor, Overview, Stretch, Waypoint

_FLOOR_PIXELS = 1024


class OverviewTopics:
    def __init__(self, node: Node) -> None:
        self._publishers = {
            part: node.create_publisher(kind, f"~/overview/{topic}", LATCHED)
            for part, (topic, kind, _, _) in _PARTS.items()
        }
        self._published: dict[str, object] = {}

    def publish(self, overview: Overview, always: bool = False) -> None:
        """Costs nothing while nobody listens, or nothing changes."""
        for part, publisher in self._publishers.items():
            value = getattr(overview, part)
            if (always or publisher.get_subscription_count()) and value != self._published.get(
                part
            ):
                self._published[part] = value
                publisher.publish(_PARTS[part][2](value))


def follow_overview(node: Node, node_name: str, update: Callable[[str, Any], None]) -> None:
    """Call `update` with the name and the value of each part that arrives."""

    def follow(topic: str, kind: Any, part: str, read: Callable[[Any], Any]) -> None:
        node.create_subscription(kind, topic, lambda message: update(part, read(message)), LATCHED)

    for part, (topic, kind, _, read) in _PARTS.items():
        follow(f"{node_name}/overview/{topic}", kind, part, read)
    follow(f"{node_name.rpartition('/')[0]}/map", OccupancyGrid, "floor", _floor_from_msg)


def _path_to_msg(path: Sequence[Waypoint]) -> Path:
    """Each pose's stamp is its time since the mission's first frame."""
    poses = [pose_to_msg(point.pose) for point in path]
    for pose, point in zip(poses, path, strict=True):
        pose.header.stamp = time_to_msg(round(point.t * SECOND))
    return Path(header=Header(frame_id=path[-1].pose.frame_id if path else ""), poses=poses)


def _path_from_msg(path: Path) -> tuple[Waypoint, ...]:
    return tuple(Waypoint(header_stamp_ns(at) / SECOND, pose_from_msg(at)) for at in path.poses)


def _watched_to_msg(watched: Sequence[Stretch]) -> Watched:
    spans = [Span(start=start, end=end) for start, end, _ in watched]
    return Watched(spans=spans, wall_times=[time_to_msg(stretch.wall_ns) for stretch in watched])


def _watched_from_msg(watched: Watched) -> tuple[Stretch, ...]:
    pairs = zip(watched.spans, watched.wall_times, strict=False)
    return tuple(Stretch(span.start, span.end, at.sec * SECOND + at.nanosec) for span, at in pairs)


def _places_to_msg(places: Sequence[Area]) -> MarkerArray:
    markers = []
    for number, (name, corners, frame_id) in enumerate(places):
        grey = ColorRGBA(r=0.7, g=0.7, b=0.7, a=1.0)
        shared = {"id": number, "text": name, "header": Header(frame_id=frame_id), "color": grey}
        points = [Point(x=x, y=y) for x, y in (*corners, corners[0])]
        edge = Marker(
            ns="edge", type=Marker.LINE_STRIP, scale=Vector3(x=0.04), points=points, **shared
        )
        label = Marker(ns="name", type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=0.4), **shared)
        label.pose.position.x, label.pose.position.y = np.mean(corners, 0).tolist()
        markers += [edge, label]
    return MarkerArray(markers=markers)


def _places_from_msg(array: MarkerArray) -> tuple[Area, ...]:
    return tuple(
        Area(edge.text, tuple((at.x, at.y) for at in edge.points[:-1]), edge.header.frame_id)
        for edge in array.markers
        if edge.points
    )


def _floor_from_msg(grid: OccupancyGrid) -> Floor | None:
    info = grid.info
    if not len(grid.data) or len(grid.data) != info.width * info.height:
        return None
    cells = np.asarray(grid.data, np.int8).reshape(info.height, info.width)
    ink = np.where(cells < 0, 30, cells.clip(0, 100) * 2.55).astype(np.uint8)  # unknown is faint
    step = -(-max(ink.shape) // _FLOOR_PIXELS)
    small = cv2.dilate(ink, np.ones((step, step), np.uint8))[::step, ::step]  # thin walls stay
    png = cv2.imencode(".png", np.dstack([np.full_like(small, 128)] * 3 + [small]))[1].tobytes()
    origin = pose_from_msg(PoseStamped(header=grid.header, pose=info.origin))
    return Floor(png, origin, info.width * info.resolution, info.height * info.resolution)


# By the part of an Overview: its topic, its type, and how it is written and read.
_PARTS: dict[str, tuple[str, Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "thumbnail": (
        "compressed",
        CompressedImage,
        lambda jpeg: jpeg_to_msg(jpeg, Header()),
        lambda message: bytes(message.data),
    ),
    "path": ("path", Path, _path_to_msg, _path_from_msg),
    "watched": ("watched", Watched, _watched_to_msg, _watched_from_msg),
    "places": ("places", MarkerArray, _places_to_msg, _places_from_msg),
}
