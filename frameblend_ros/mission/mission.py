"""One mission: takes frames in, keeps them within the host budget, and journals them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from torch import Tensor

from frameblend_ros.kv.base import Memory
from frameblend_ros.mission import pictures
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.models.pixels import upload
from frameblend_ros.models.scene_index import SceneIndex
from frameblend_ros.questions.focus import SAME_VIEW
from frameblend_ros.records import Frame
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Items, Journal, Sighting
from frameblend_ros.store.rows import Rows

MAX_DOWNTIME = 30 * 24 * 3600  # seconds; a larger step in the stamps is taken for another clock


class Mission:
    """A picture is a frame that showed a change. Pictures are numbered from 0, and fill blocks."""

    def __init__(self, memory: Memory, index: SceneIndex | None, journal: Journal | None) -> None:
        self.memory, self.index, self.journal = memory, index, journal
        self.backbone, self.settings = memory.backbone, memory.settings
        self.per_block = self.backbone.frames_per_block
        self.archive = Archive(journal)
        self.timeline = Timeline(
            self.archive, journal.sightings() if journal and journal.resumed else []
        )
        self.scenes = Rows((index.width if index else 0,))  # by picture
        for picture in range(self.timeline.pictures if index else 0):
            self.scenes.add([picture], self.archive.tensor("scene", picture)[None])
        blocks, unpaired = divmod(self.timeline.pictures, self.per_block)
        memory.open(self.archive, blocks)
        self.waiting: list[Tensor] = [  # pictures whose block is not yet full
            upload(pictures.from_jpeg(self.archive.read("waiting", place)), self.backbone.runtime)
            for place in range(unpaired)
        ]
        self.origin: float | None = None  # the caller's clock at mission time 0
        self.last_cells: np.ndarray | None = None
        self.last_scene: Tensor | None = None

    @property
    def nbytes(self) -> int:
        return self.memory.nbytes + self.timeline.nbytes + self.scenes.nbytes

    def observe(self, frame: Frame) -> None:
        t = self._mission_time(frame)
        cells = pictures.cells(frame.rgb) if self.settings.merge_still_frames else None
        last = self.last_cells
        still = cells is not None and last is not None and not pictures.changed(last, cells)
        sighting = Sighting(t, frame.stamp_ns, frame.pose, self.timeline.pictures - still)
        items: Items = {}
        if still:
            self.timeline.add(sighting)
        else:
            items = self._remember(frame.rgb, sighting)
            self.last_cells = cells
        if self.journal:
            self.journal.add(sighting, items)
            blocks = self.timeline.pictures // self.per_block
            if items and not self.waiting and (state := self.memory.snapshot(blocks)):
                self.journal.save_snapshot(state)
        self._keep_to_budget()

    @contextmanager
    def up_to_date(self) -> Iterator[None]:
        """Lend the memory a block for the pictures that still wait for a partner."""
        if not self.waiting:
            yield
            return
        block = self.timeline.pictures // self.per_block
        self.memory.append(block, self.backbone.encode(self.waiting, self.timeline.now))
        try:
            yield
        finally:
            self.backbone.runtime.wait()
            self.memory.retract(block)

    def remembered(self) -> np.ndarray:
        """The sorted pictures that the memory still holds."""
        held = (self.memory.blocks()[:, None] * self.per_block + np.arange(self.per_block)).ravel()
        return held[held < self.timeline.pictures]

    def _remember(self, rgb: np.ndarray, sighting: Sighting) -> Items:
        picture, block = sighting.picture, sighting.picture // self.per_block
        members = [*self.waiting, upload(rgb, self.backbone.runtime)]
        full = len(members) == self.per_block
        # A GPU starts on all of this at once, and works while the host makes the thumbnail.
        embeddings = self.backbone.encode(members, sighting.t) if full else None
        scene = self.index.picture_vector(members[-1]) if self.index else None
        thumbnail = pictures.thumbnail(rgb)
        if embeddings is not None:
            self.memory.append(block, embeddings)
        self.backbone.runtime.wait()

        items: Items = {("thumbnail", picture): thumbnail}
        redundant = False
        if scene is not None:
            items["scene", picture] = scene = scene.cpu()
            self.scenes.add([picture], scene[None])
            redundant = self.last_scene is not None and float(scene @ self.last_scene) > SAME_VIEW
            self.last_scene = scene
        self.timeline.add(sighting, thumbnail)
        self.waiting = [] if full else [*self.waiting, members[-1].clone()]
        if full:
            kept = self.memory.commit(block, redundant)
            items |= {(kind, block): part.clone() for kind, part in kept.items() if self.journal}
        elif self.journal:
            items["waiting", len(members) - 1] = pictures.to_jpeg(rgb, quality=95)
        return items

    def _mission_time(self, frame: Frame) -> float:
        if self.origin is None:
            self.origin = frame.t
            if self.timeline.sightings:  # resumed: the stamps tell how long we were away
                last = self.timeline.sightings[-1]
                away = (frame.stamp_ns - last.stamp_ns) / 1e9
                self.origin -= last.t + (away if 0 < away < MAX_DOWNTIME else 1 / self.settings.fps)
        return max(self.timeline.now, round(frame.t - self.origin, 6))

    def _keep_to_budget(self) -> None:
        while self.nbytes + self.memory.slack_bytes > self.settings.host_budget_bytes:
            if self.memory.shrink() or self.timeline.shrink():
                continue
            if (block := self.memory.forget()) is None:
                return
            lost = list(range(block * self.per_block, (block + 1) * self.per_block))
            self.scenes.drop(lost)
            for picture in lost:
                self.timeline.drop_thumbnail(picture)
