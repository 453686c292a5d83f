"""One mission: takes frames in, and gives back their pictures and indexes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frameblend_ros.kv.base import Memory
from frameblend_ros.mission import pictures
from frameblend_ros.mission.blocks import Blocks
from frameblend_ros.mission.clock import MissionClock
from frameblend_ros.mission.erasing import erase
from frameblend_ros.mission.ground import Ground
from frameblend_ros.mission.indexes import Indexes
from frameblend_ros.mission.places import Place
from frameblend_ros.mission.prefill import Prefill
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.mission.upkeep import Upkeep
from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.models.pixels import upload
from frameblend_ros.records import Box, Evidence, Frame, Position
from frameblend_ros.store.entries import NO_BLOCK, Entry
from frameblend_ros.store.journal import Journal

MAX_CATCH_UP = 256  # keyframes that one question indexes, of those that lack an index


class _Stored(NamedTuple):
    """A camera's newest keyframe."""

    cells: np.ndarray
    entry: Entry


class Mission:
    def __init__(
        self,
        memory: Memory,
        models: IndexModels,
        journal: Journal,
        same_run: bool = False,
        rebooted: bool = False,
        places: Sequence[Place] = (),
    ) -> None:
        self.memory = memory
        self.backbone = memory.backbone
        self.settings = memory.settings
        self.journal = journal
        self.timeline = timeline = Timeline(journal)
        self.clock = MissionClock(timeline, 1 / self.settings.fps, same_run, rebooted)
        run = self.clock.run
        self.ground = Ground(timeline, self.settings.map_frame, list(places), run)
        self.pictures = journal.shelf("pictures")
        self.indexes = Indexes(models, journal)
        self.blocks = Blocks(timeline, self.backbone, self.picture)
        memory.open(self.blocks)
        next_block = int(timeline.columns["block"].max(initial=NO_BLOCK)) + 1
        self.prefill = Prefill(memory, self.blocks, next_block, journal.writing)
        self.upkeep = Upkeep(memory, timeline, lambda frames: self.erase(frames, damaged_too=False))
        self._stored: dict[str, _Stored] = {}
        self._prefilled_camera = ""
        keyframes = timeline.keyframes
        indexed = self.indexes.has_scene(keyframes) & self.indexes.has_regions(keyframes)
        self.unindexed = keyframes[~indexed & self.pictures.holds(keyframes)]  # at the start
        self.upkeep.run()

    def observe(self, frame: Frame) -> Entry:
        """A glance that shows nothing new is not kept, and comes back with its keyframe's id."""
        t, wall_ns = self.clock.read(frame)
        key = int(self.timeline.columns["id"][-1]) + 1 if len(self.timeline) else 0
        entry = Entry(key, t, frame.stamp_ns, wall_ns, key, NO_BLOCK, frame.pose, frame.eye)
        entry = entry._replace(camera=frame.camera, lens=frame.lens, run=self.clock.run)
        cells = pictures.cells(frame.rgb)
        last = self._stored.get(frame.camera)
        if last is None or self._is_new(last, cells, frame.glance):
            entry = self._remember(frame, entry)
            self._stored[frame.camera] = _Stored(cells, entry)
        elif frame.glance:
            return last.entry._replace(t=t, stamp_ns=frame.stamp_ns, wall_ns=wall_ns)
        else:
            entry = entry._replace(keyframe=last.entry.keyframe, block=last.entry.block)
        self.timeline.add(entry)
        self.upkeep.run()
        return entry

    def erase(self, frames: np.ndarray, damaged_too: bool) -> None:
        """Take a mask."""
        blocks = erase(self.timeline, frames, damaged_too)
        if self.prefill.block in blocks:
            self.prefill.abandon_block()
        self.memory.erase(blocks)

    def remembered(self, keyframes: np.ndarray) -> np.ndarray:
        """Those of the sorted keyframes that the memory can show the model."""
        blocks = self.timeline.blocks_of(keyframes)
        lent = (blocks == self.prefill.block) & bool(self.prefill.waiting)
        return self.searchable(keyframes[self.memory.holds(blocks) | lent])

    def searchable(self, keyframes: np.ndarray) -> np.ndarray:
        return keyframes[self.pictures.holds(keyframes) & self.indexes.has_scene(keyframes)]

    def picture(self, keyframe: int) -> np.ndarray:
        try:
            return pictures.decoded(self.pictures[keyframe])
        except pictures.UNREADABLE as error:  # an old format had no checksums
            raise self.pictures.lose(np.array([keyframe])) from error

    def index(self, keyframes: np.ndarray, poll: Callable[[], None], regions: bool = True) -> None:
        """Make what the first few of these keyframes lack, after damage or a change of model."""
        indexes = self.indexes
        keyframes = keyframes[self.pictures.holds(keyframes)]
        lacks = np.stack([~indexes.has_scene(keyframes), ~indexes.has_regions(keyframes) & regions])
        for place in np.flatnonzero(lacks.any(0))[:MAX_CATCH_UP]:
            poll()
            keyframe = int(keyframes[place])
            picture = upload(self.picture(keyframe), self.backbone.runtime)
            indexes.add(keyframe, indexes.see(picture, *lacks[:, place]))
            self.upkeep.store()

    def depth(self, keyframe: int) -> np.ndarray | None:
        shelf = self.journal.shelf("depths")
        return pictures.unpacked_depth(shelf[keyframe]) if keyframe in shelf else None

    def evidence(
        self, entry: Entry, score: float, box: Box | None = None, position: Position | None = None
    ) -> Evidence:
        pose = self.ground.pose_of(entry)
        thumbnail = pictures.thumbnail(self.picture(entry.keyframe))
        seen = Evidence(entry.t, entry.stamp_ns, score, pose, thumbnail, entry.id, entry.camera)
        place = self.ground.place_of(position or pose)
        return replace(seen, wall_ns=entry.wall_ns, box=box, position=position, place=place)

    def _is_new(self, last: _Stored, cells: np.ndarray, glance: bool) -> bool:
        if last.entry.keyframe not in self.pictures or (
            glance and not self.timeline.entry(last.entry.id)
        ):
            return True
        # The memory has not seen what only a glance showed.
        if not glance and (not self.settings.merge_still_frames or last.entry.block == NO_BLOCK):
            return True
        return pictures.changed(last.cells, cells)

    def _remember(self, frame: Frame, entry: Entry) -> Entry:
        if not frame.glance:
            if frame.camera != self._prefilled_camera:
                self.prefill.close_block(entry.t)
            self._prefilled_camera = frame.camera
            entry = entry._replace(block=self.prefill.block)
        picture = upload(frame.rgb, self.backbone.runtime)
        # A GPU starts on all of this at once, and works while the host compresses the picture.
        seen = self.indexes.see(picture)
        if not frame.glance:
            self.prefill.start(picture, entry.t)
        self.pictures.put(entry.keyframe, pictures.keyframe(frame.rgb))
        if frame.depth is not None:
            self.journal.put("depths", entry.keyframe, pictures.packed_depth(frame.depth))
        self.backbone.runtime.wait()
        self.indexes.add(entry.keyframe, seen)
        if not frame.glance:
            self.prefill.finish(self.indexes.repeats_the_last(seen, frame.camera))
        return entry
