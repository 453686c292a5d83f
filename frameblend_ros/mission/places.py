"""Named areas of the map, from a YAML file."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from frameblend_ros.errors import UserError

MAX_FILE_BYTES = 2**20
_SHAPES = "a list of [x, y] corners, two opposite corners, or a center and a radius"


class Place(NamedTuple):
    name: str
    corners: np.ndarray  # [n, 2]

    @property
    def area(self) -> float:
        x, y = self.corners.T
        return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of the points [..., 2 or more] is inside, by counting crossed edges."""
        x, y = points[..., 0], points[..., 1]
        inside = np.zeros(x.shape, bool)
        for (x0, y0), (x1, y1) in zip(self.corners, np.roll(self.corners, 1, 0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return inside


class _Loader(yaml.BaseLoader):
    """All scalars stay text, so that a room may be called 101 or "no"."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [str(key.value).casefold() for key, _ in node.value]
        if len(set(keys)) < len(keys):
            raise yaml.YAMLError(f"it has {max(keys, key=keys.count)!r} twice")
        return super().construct_mapping(node, deep)


def read_places(name: str) -> list[Place]:
    """Smallest first, so that a bay is named ahead of the hall around it."""
    if name in ("", "none"):
        return []
    path = Path(name).expanduser()
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(f"it is over the limit of {MAX_FILE_BYTES} bytes")
        document = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise UserError(f"Cannot read the places file {path}: {error}") from error
    if isinstance(document, dict) and list(document) == ["places"]:
        document = document["places"]
    if not (isinstance(document, dict) and document):
        raise UserError(f"{path} must hold `name: shape` lines. A shape is {_SHAPES}.")
    places = []
    for label, shape in document.items():
        try:
            places.append(Place(" ".join(label.split()), _corners(shape)))
            if not (places[-1].area > 0 and any(map(str.isalnum, label))):
                raise ValueError
        except (KeyError, TypeError, ValueError):
            raise UserError(
                f"In {path}, {label!r} must be {_SHAPES}, in metres with a decimal point."
            ) from None
    return sorted(places, key=lambda place: place.area)


def _corners(shape: Any) -> np.ndarray:
    if isinstance(shape, dict) and "radius" in shape:
        angles = np.linspace(0, 2 * math.pi, 48, endpoint=False)
        if len(shape) != 2:  # "radius: 1,5" in braces reads as one more key
            raise ValueError
        circle = float(shape["radius"]) * np.stack([np.cos(angles), np.sin(angles)], 1)
        return _points([shape.get("center") or shape["centre"]]) + circle
    points = _points(shape["polygon"] if isinstance(shape, dict) else shape)
    if len(points) != 2:
        return points
    (left, near), (right, far) = points
    return np.array([(left, near), (right, near), (right, far), (left, far)])


def _points(listed: Any) -> np.ndarray:
    if not all(isinstance(point, list) and len(point) == 2 for point in listed):
        raise ValueError
    points = np.array([[float(number) for number in point] for point in listed]).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError
    return points
