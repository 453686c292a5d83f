"""Reads a mission in format 1 or 2, which were one SQLite file, onto a journal's shelves."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from frameblend_ros.models.region_codes import encode
from frameblend_ros.records import Pose
from frameblend_ros.store.entries import NO_BLOCK, ROW, Entry, Source
from frameblend_ros.store.marker import connect
from frameblend_ros.store.salvage import Salvage

Record = tuple[str, int, bytes]  # kind, id and data
_REGIONS = 64
_BAD_ROW = (TypeError, ValueError, KeyError, safetensors.SafetensorError)


class OldMission:
    def __init__(self, folder: Path, version: int) -> None:
        self.folder = folder
        self.version = version
        self.damaged = False

    def records(self) -> Iterator[Record]:
        with closing(connect(self.folder)) as database:
            old = Salvage(database)
            highest = {"thumbnail": 0, "embeddings": 0}
            for kind, key, data in old.rows("items", "kind, id, data"):
                try:
                    highest[kind] = max(key, highest.get(kind, 0))
                    yield from _converted(kind, key, data)
                except _BAD_ROW:
                    old.damaged = True
            # Format 1 did not record that a model takes its frames in pairs.
            paired = highest["thumbnail"] >= 2 * highest["embeddings"] + 1
            sources: dict[Source, int] = {}
            for entry in self._entries(old, 1 + paired):
                source = sources.setdefault(entry.source, len(sources))
                yield "frames", entry.id, np.array(entry.to_row(source), ROW).tobytes()
            yield from (("sources", key, source.to_bytes()) for source, key in sources.items())
            self.damaged = old.damaged
        with suppress(OSError):
            yield "snapshots", 0, (self.folder / "snapshot.safetensors").read_bytes()

    def _entries(self, old: Salvage, frames_per_block: int) -> Iterator[Entry]:
        if self.version == 1:
            cameras = {}
            columns = (
                f"rowid - 1, t, stamp_ns, 0, picture, picture / {frames_per_block}, pose, 0, 0"
            )
            rows = old.rows("sightings", columns)
        else:
            cameras = dict(old.rows("cameras", "id, name"))
            columns = f"id, t, stamp_ns, ifnull(wall_ns, 0), keyframe, ifnull(block, {NO_BLOCK})"
            rows = old.rows("frames", f"{columns}, pose, camera, ifnull(run, 0)")
        for key, t, *numbers, pose, camera, run in rows:
            try:
                stamp_ns, wall_ns, keyframe, block = map(int, numbers)
                entry = Entry(key, float(t), stamp_ns, wall_ns, keyframe, block, run=int(run))
                pose = Pose(*json.loads(pose)) if pose else None
                yield entry._replace(pose=pose, camera=cameras.get(camera, ""))
            except _BAD_ROW:
                old.damaged = True


def _converted(kind: str, key: int, data: bytes) -> Iterator[Record]:
    data = bytes(memoryview(data))
    if kind in ("thumbnail", "keyframe"):
        yield "pictures", key, data
    elif kind == "scene":
        yield "scenes", key, safetensors.numpy.load(data)["value"].astype("<f2").tobytes()
    elif kind == "regions":
        width = len(data) // _REGIONS - 16
        layout = [("vector", "i1", width), ("scale", "<f4"), ("offset", "<f4"), ("box", "<f2", 4)]
        old = np.frombuffer(data, layout).reshape(_REGIONS)
        code, rest = encode(old["vector"] * old["scale"][:, None], old["offset"], old["box"])
        yield from (("codes", key, code), ("regions", key, rest))
    elif kind in ("embeddings", "keys"):
        yield kind, key, data
