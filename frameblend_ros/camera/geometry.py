"""Rigid transforms, as 4 x 4 matrices."""

from dataclasses import astuple

import numpy as np
from scipy.spatial.transform import Rotation

from frameblend_ros.records import Pose


def matrix_of(pose: Pose) -> np.ndarray:
    x, y, z, *turn, _ = astuple(pose)
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    if any(turn):  # a message that nobody filled in has a quaternion of zeros
        matrix[:3, :3] = Rotation.from_quat(turn).as_matrix()
    return matrix


def pose_of(matrix: np.ndarray, frame_id: str) -> Pose:
    x, y, z = matrix[:3, 3]
    qx, qy, qz, qw = Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True)
    return Pose(x, y, z, qx, qy, qz, qw, frame_id)


def between(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    turn = Rotation.from_matrix(first[:3, :3].T @ second[:3, :3]).as_rotvec()
    matrix = first + share * (second - first)
    matrix[:3, :3] = first[:3, :3] @ Rotation.from_rotvec(share * turn).as_matrix()
    return matrix


def separation(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """In metres, and in radians."""
    step = np.linalg.inv(first) @ second
    return float(np.linalg.norm(step[:3, 3])), float(Rotation.from_matrix(step[:3, :3]).magnitude())
