"""What is kept of every frame but its picture. It is small, so the journal holds it twice."""

import json
import math
from collections.abc import Iterator
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from frameblend_ros.records import Lens, Pose
from frameblend_ros.store.shelf import Missing, Shelf

NO_BLOCK = -1  # of a glance
NO_KEYFRAME = -1  # of a forgotten frame that marks the mission's end
ROW = np.dtype(
    [
        *(("id", "<i8"), ("t", "<f8"), ("stamp_ns", "<i8"), ("wall_ns", "<i8")),
        *(("keyframe", "<i8"), ("block", "<i8"), ("source", "<i8")),
        *(("pose", "<f8", 7), ("eye", "<f8", 7)),  # x, y, z, qx, qy, qz, qw; NaN if unknown
    ]
)


class Source(NamedTuple):
    """What many frames have in common."""

    run: int = 0  # counts the times that the mission was taken up
    camera: str = ""
    pose_frame: str = ""
    eye_frame: str = ""
    lens: Lens | None = None

    def to_bytes(self) -> bytes:
        return json.dumps([*self[:-1], self.lens and astuple(self.lens)]).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Source":
        run, camera, pose_frame, eye_frame, lens = json.loads(data)
        return cls(run, camera, pose_frame, eye_frame, lens and Lens(*lens))


class Entry(NamedTuple):
    id: int  # rises with time, never changes and is never reused
    t: float
    stamp_ns: int
    wall_ns: int
    keyframe: int  # still frames share that of their camera's frame before
    block: int  # that holds the keyframe's tokens
    pose: Pose | None = None
    eye: Pose | None = None
    camera: str = ""
    lens: Lens | None = None
    run: int = 0

    @property
    def source(self) -> Source:
        frames = (pose.frame_id if pose else "" for pose in (self.pose, self.eye))
        return Source(self.run, self.camera, next(frames), next(frames), self.lens)

    def to_row(self, source: int) -> tuple:
        poses = (astuple(pose)[:7] if pose else (np.nan,) * 7 for pose in (self.pose, self.eye))
        return (*self[:6], source, *poses)

    @classmethod
    def from_row(cls, row: list, source: Source) -> "Entry":
        *numbers, _, pose, eye = row
        poses = (_pose(pose, source.pose_frame), _pose(eye, source.eye_frame))
        return cls._make((*numbers, *poses, source.camera, source.lens, source.run))


def _pose(numbers: list[float], frame_id: str) -> Pose | None:
    x, y, z, qx, qy, qz, qw = numbers
    return None if math.isnan(x) else Pose(x, y, z, qx, qy, qz, qw, frame_id)


def read_rows(copies: list[Shelf]) -> np.ndarray:
    """Each frame that any of the copies holds, in order."""
    ids = np.unique(np.concatenate([shelf.ids for shelf in copies]))
    rows = np.empty(len(ids), ROW)
    found = np.zeros(len(ids), bool)
    for shelf in copies:
        for part in _sound_rows(shelf, ids[~found]):
            places = np.searchsorted(ids, part["id"])
            rows[places] = part
            found[places] = True
    return rows if found.all() else rows[found]


def _sound_rows(shelf: Shelf, ids: np.ndarray) -> Iterator[np.ndarray]:
    while len(ids := ids[shelf.holds(ids)]):
        try:
            for part in shelf.rows(ids, ROW):
                ids = ids[len(part) :]
                yield part
        except Missing:
            continue


def read_sources(copies: list[Shelf]) -> dict[int, Source]:
    sources = {}
    for shelf in copies:
        for key in shelf.ids.tolist():
            try:
                sources[key] = Source.from_bytes(shelf[key])
            except Missing:
                continue
    return sources
