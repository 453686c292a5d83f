"""A camera's calibration, and the rays that points in its picture lie on."""

from typing import Any

import cv2
import numpy as np

from frameblend_ros.records import Lens

INFO_TYPES = ("sensor_msgs/msg/CameraInfo",)


def lens_of(info: Any, rectified: bool, shape: tuple[int, ...], rotate: int) -> Lens | None:
    """Read a CameraInfo for a picture of this shape. None: it is empty, or for another picture."""
    matrix = np.reshape(info.p, (3, 4)) if rectified and info.p[0] else np.reshape(info.k, (3, 3))
    roi = info.roi
    width, height = roi.width or info.width, roi.height or info.height
    distortion = () if rectified else tuple(info.d)
    fisheye = info.distortion_model in ("equidistant", "fisheye") and len(distortion) >= 4
    known = info.distortion_model in ("plumb_bob", "rational_polynomial") and len(distortion) >= 4
    usable = np.isfinite([*matrix.flat, *distortion]).all() and min(matrix[0, 0], matrix[1, 1]) > 0
    if not (usable and width and height and (fisheye or known or not any(distortion))):
        return None
    if abs(width / height * shape[0] / shape[1] - 1) > 0.02:
        return None
    # ROS puts whole numbers at the pixels' centres.
    cx, cy = matrix[0, 2] + 0.5 - roi.x_offset, matrix[1, 2] + 0.5 - roi.y_offset
    fx, fy = matrix[0, 0], matrix[1, 1]
    return Lens(fx / width, fy / height, cx / width, cy / height, distortion, fisheye, rotate)


def rays(lens: Lens, points: np.ndarray) -> np.ndarray:
    """Turn [n, 2] fractions of the upright picture into [n, 3] in the optical frame, at z = 1."""
    for _ in range(lens.rotate // 90):
        points = np.stack([points[:, 1], 1 - points[:, 0]], 1)
    flat = ((points - (lens.cx, lens.cy)) / (lens.fx, lens.fy))[:, None]
    if lens.fisheye:
        flat = cv2.fisheye.undistortPoints(flat, np.eye(3), np.array(lens.distortion[:4]))
    elif any(lens.distortion):
        flat = cv2.undistortPoints(flat, np.eye(3), np.array((*lens.distortion, *[0] * 14)[:14]))
    return np.c_[flat.reshape(-1, 2), np.ones(len(points))]
