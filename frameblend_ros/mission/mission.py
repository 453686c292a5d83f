"""One mission: takes frames in, keeps them within the host budget, and journals them."""

import numpy as np

from frameblend_ros.kv.base import Memory
from frameblend_ros.mission import pictures
from frameblend_ros.mission.indexes import Indexed, Indexes
from frameblend_ros.mission.prefill import Prefill
from frameblend_ros.mission.timeline import NO_BLOCK, Timeline
from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.models.pixels import upload
from frameblend_ros.records import Box, Evidence, Frame
from frameblend_ros.store.archive import Archive
from frameblend_ros.store.journal import Entry, Items, Journal
from frameblend_ros.store.shelf import Shelf

MAX_DOWNTIME = 30 * 24 * 3600  # seconds; a larger step in the stamps is taken for another clock


class Mission:
    def __init__(self, memory: Memory, models: IndexModels, journal: Journal | None) -> None:
        self.memory = memory
        self.backbone = memory.backbone
        self.settings = memory.settings
        self.journal = journal
        self.archive = Archive(journal)
        resumed = journal if journal and journal.resumed else None
        self.timeline = Timeline(resumed.entries() if resumed else [])
        self.next_id = resumed.next_id() if resumed else 0
        self.keyframes = Shelf(self.archive, "keyframe")  # JPEGs
        self.indexes = Indexes(models, self.archive, set(self.timeline.keyframes))
        blocks = [block for block in self.timeline.blocks if block != NO_BLOCK]
        memory.open(self.archive, sorted(self.archive.saved("embeddings").intersection(blocks)))
        self.prefill = Prefill(memory, self.backbone, self.archive, blocks)
        self.origin: float | None = None  # the caller's clock at mission time 0
        self.last_cells: np.ndarray | None = None  # of the newest keyframe

    @property
    def nbytes(self) -> int:
        parts = (self.memory.footprint(), self.timeline, self.keyframes, self.indexes)
        return sum(part.nbytes for part in parts)

    def observe(self, frame: Frame) -> None:
        t = self._mission_time(frame)
        block = None if frame.glance else self.prefill.block
        entry = Entry(
            self.next_id,
            t,
            frame.stamp_ns,
            frame.wall_ns,
            frame.pose,
            self.next_id,
            block,
            frame.camera,
        )
        cells = pictures.cells(frame.rgb)
        items: Items = {}
        if self._is_new(cells, frame.glance):
            items = self._remember(frame.rgb, entry)
            self.last_cells = cells
        elif frame.glance:
            return
        else:
            last = self.timeline.entries[-1]
            entry = entry._replace(keyframe=last.keyframe, block=last.block)
        self.next_id += 1
        self.timeline.add(entry)
        if self.journal:
            self.journal.add(entry, items)
            filled = block is not None and ("embeddings", block) in items
            if filled and (state := self.memory.snapshot(self.prefill.block - 1)):
                self.journal.save_snapshot(state)
        self.keep_to_budget()

    def remembered(self, keyframes: np.ndarray) -> np.ndarray:
        """Those of the sorted keyframes that the memory can show the model."""
        lent = [self.prefill.block] if self.prefill.waiting else []
        held = np.isin(self.timeline.blocks_of(keyframes), np.append(self.memory.blocks(), lent))
        return self.searchable(keyframes[held])

    def searchable(self, keyframes: np.ndarray) -> np.ndarray:
        return keyframes[self.keyframes.holds(keyframes) & self.indexes.holds(keyframes)]

    def picture(self, keyframe: int) -> np.ndarray:
        return pictures.from_jpeg(self.keyframes[keyframe])

    def add_regions(self, keyframe: int) -> None:
        """For a keyframe that was stored without them."""
        assert self.indexes.models.regions
        picture = upload(self.picture(keyframe), self.backbone.runtime)
        regions = self.indexes.models.regions.regions(picture)
        items = self.indexes.add(keyframe, Indexed(None, regions))
        if self.journal:
            self.journal.add(None, items)
        self.keep_to_budget()

    def evidence(self, entry: Entry, score: float, box: Box | None = None) -> Evidence:
        thumbnail = pictures.thumbnail(self.keyframes[entry.keyframe])
        return Evidence(
            entry.t,
            entry.stamp_ns,
            score,
            entry.pose,
            thumbnail,
            entry.id,
            entry.camera,
            entry.wall_ns,
            box,
        )

    def keep_to_budget(self) -> None:
        slack = self.memory.footprint().slack_bytes
        while self.nbytes + slack > self.settings.host_budget_bytes:
            if self.memory.shrink() or self.keyframes.shrink() or self.indexes.regions.shrink():
                continue
            if (block := self.memory.forget()) is None:
                return
            for keyframe in self.timeline.keyframes_with(block):
                self.indexes.drop(keyframe)
                self.keyframes.drop(keyframe)

    def _is_new(self, cells: np.ndarray, glance: bool) -> bool:
        if self.last_cells is None:
            return True
        # The memory has not seen what only a glance showed.
        if not glance and (
            not self.settings.merge_still_frames or self.timeline.entries[-1].block is None
        ):
            return True
        return pictures.changed(self.last_cells, cells)

    def _remember(self, rgb: np.ndarray, entry: Entry) -> Items:
        picture = upload(rgb, self.backbone.runtime)
        # A GPU starts on all of this at once, and works while the host makes the JPEG.
        seen = self.indexes.see(picture)
        if entry.block is not None:
            self.prefill.start(picture, entry.t)
        jpeg = pictures.keyframe(rgb)
        self.backbone.runtime.wait()

        self.keyframes.put(entry.keyframe, jpeg)
        items = {("keyframe", entry.keyframe): jpeg} | self.indexes.add(entry.keyframe, seen)
        if entry.block is not None:
            items |= self.prefill.finish(rgb, self.indexes.repeats_the_last(seen))
        return items

    def _mission_time(self, frame: Frame) -> float:
        if self.origin is None:
            self.origin = frame.t
            if self.timeline.entries:  # resumed: the stamps tell how long we were away
                last = self.timeline.entries[-1]
                away = (frame.stamp_ns - last.stamp_ns) / 1e9
                self.origin -= last.t + (away if 0 < away < MAX_DOWNTIME else 1 / self.settings.fps)
        return max(self.timeline.now, round(frame.t - self.origin, 6))
