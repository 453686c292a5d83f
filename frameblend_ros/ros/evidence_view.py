"""Shows the latest answer's evidence in RViz: one labelled picture, and markers."""

import io
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace

import PIL.Image
from geometry_msgs.msg import Vector3
from PIL import ImageDraw, ImageFont, ImageOps
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from frameblend_ros.records import Evidence, Pose, Position
from frameblend_ros.ros.conversions import pose_to_msg, position_to_msg
from frameblend_ros.ros.qos import LATCHED

_SHOWN = 6
_COLUMNS = 3
_TILE_WIDTH = 320  # pixels
_TILE_HEIGHT = 240
_LABEL_HEIGHT = 26


class EvidenceView:
    def __init__(self, node: Node) -> None:
        self._image = node.create_publisher(Image, "~/evidence/image", LATCHED)
        self._markers = node.create_publisher(MarkerArray, "~/evidence/markers", LATCHED)

    def show(self, evidence: Sequence[Evidence], header: Header, thing: str = "") -> None:
        """With no evidence, this clears the view."""
        sheet = _contact_sheet(evidence[:_SHOWN])
        image = Image(header=header, encoding="rgb8", data=array("B", sheet.tobytes()))
        image.width = sheet.width
        image.height = sheet.height
        image.step = 3 * sheet.width
        self._image.publish(image)
        markers = [Marker(action=Marker.DELETEALL)]
        for rank, seen in enumerate(evidence[:_SHOWN], 1):
            if seen.pose:
                markers += _markers(rank, seen.t, seen.pose)
        placed = {seen.position: seen for seen in evidence[:_SHOWN][::-1] if seen.position}
        for number, (position, seen) in enumerate(placed.items()):
            markers += _thing_markers(number, thing, position, seen.pose)
        self._markers.publish(MarkerArray(markers=markers))


def _contact_sheet(evidence: Sequence[Evidence]) -> PIL.Image.Image:
    tiles = max(1, len(evidence))
    cell_height = _TILE_HEIGHT + _LABEL_HEIGHT
    columns = min(tiles, _COLUMNS)
    rows = -(-tiles // _COLUMNS)
    sheet = PIL.Image.new("RGB", (columns * _TILE_WIDTH, rows * cell_height))
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(16)
    for index, seen in enumerate(evidence):
        left = index % _COLUMNS * _TILE_WIDTH
        top = index // _COLUMNS * cell_height
        picture = PIL.Image.open(io.BytesIO(seen.thumbnail))
        if seen.box:
            corners = [edge * side for edge, side in zip(seen.box, picture.size * 2, strict=True)]
            ImageDraw.Draw(picture).rectangle(corners, outline="orange", width=2)
        sheet.paste(ImageOps.pad(picture, (_TILE_WIDTH, _TILE_HEIGHT)), (left, top))
        place = f"x={seen.pose.x:.1f} y={seen.pose.y:.1f}" if seen.pose else "no pose"
        label = f"#{index + 1}  id {seen.id}  {seen.t:.1f} s  {place}"
        pen.text((left + 6, top + _TILE_HEIGHT + 3), label, "white", font)
    return sheet


def _thing_markers(
    number: int, name: str, at: Position, seen_from: Pose | None
) -> Iterator[Marker]:
    point = position_to_msg(at)
    shared = {"id": number, "header": point.header, "color": ColorRGBA(g=0.8, b=1.0, a=1.0)}
    ball = Marker(ns="thing", type=Marker.SPHERE, scale=Vector3(x=0.25, y=0.25, z=0.25), **shared)
    label = Marker(
        ns="name", type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=0.3), text=name, **shared
    )
    ball.pose.position = point.point
    label.pose.position = position_to_msg(replace(at, z=at.z + 0.4)).point
    yield from (ball, label)
    if seen_from:
        ends = [pose_to_msg(seen_from).pose.position, point.point]
        yield Marker(
            ns="sight", type=Marker.LINE_LIST, scale=Vector3(x=0.02), points=ends, **shared
        )


def _markers(rank: int, t: float, pose: Pose) -> Iterator[Marker]:
    colour = ColorRGBA(r=1.0, g=0.6, b=0.0, a=1.0 if rank == 1 else 0.5)
    arrow = Marker(ns="pose", type=Marker.ARROW, scale=Vector3(x=0.6, y=0.1, z=0.1))
    label = Marker(
        ns="label", type=Marker.TEXT_VIEW_FACING, scale=Vector3(z=0.3), text=f"#{rank} {t:.1f}s"
    )
    for marker, lift in ((arrow, 0.0), (label, 0.4)):
        stamped = pose_to_msg(pose)
        stamped.pose.position.z += lift
        marker.id = rank
        marker.color = colour
        marker.header = stamped.header
        marker.pose = stamped.pose
        yield marker
