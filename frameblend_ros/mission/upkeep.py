"""Keeps a mission within its budgets of host memory and disk. What can be recomputed goes first."""

import math
from collections.abc import Callable

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.kv.base import Memory
from frameblend_ros.mission.retention import Retention
from frameblend_ros.mission.timeline import Timeline

FRESH_SECONDS = 3600  # for which a block's embeddings and keys are kept
ROUND_SECONDS = 60  # of mission time, between looks at what has grown old
_OF_KEYFRAMES = ("pictures", "depths", "scenes", "codes", "regions")


class Upkeep:
    def __init__(
        self, memory: Memory, timeline: Timeline, erase: Callable[[np.ndarray], None]
    ) -> None:
        settings = memory.settings
        self._memory = memory
        self._timeline = timeline
        self._journal = timeline.journal
        self._erase = erase
        self._retention = Retention(timeline, settings.keep_days, settings.disk_budget_gib)
        self._round = min(ROUND_SECONDS, settings.keep_days * 864 or math.inf)
        self._next_round = -math.inf
        self.fault = ""

    @property
    def nbytes(self) -> int:
        return self._memory.footprint().nbytes + self._timeline.nbytes + self._journal.nbytes

    def run(self) -> None:
        """Call this after each frame."""
        self.store()
        if self._journal.folder and not self._journal.writing:
            return
        try:
            if (now := self._timeline.now) >= self._next_round:
                self._next_round = now + self._round
                self._shed(now - FRESH_SECONDS)
                self._retention.keep_to_age(self._erase)
                self.fault = ""
            if self._retention.over_budget:
                self._shed(math.inf)
            if self._retention.over_budget:
                self._retention.keep_to_budget(self._erase)
        except (OSError, UserError) as error:
            self.fault = f"Old frames cannot be deleted: {error}"

    def store(self) -> None:
        """Write what is new, and keep to the host budget."""
        journal = self._journal
        journal.flush()
        room = self._memory.settings.host_budget_bytes - self._memory.footprint().slack_bytes
        while self.nbytes > room:
            if not (self._memory.shrink() or journal.shrink() or self._drop_unwritten()):
                return

    def _shed(self, before: float) -> None:
        """Drop embeddings and keys, which are most of a frame's bytes."""
        timeline = self._timeline
        fresh = timeline.columns["block"][np.searchsorted(timeline.times, before) :]
        first_fresh = fresh[fresh >= 0].min(initial=np.iinfo(np.int64).max)
        for shelf in self._journal.all_of("embeddings", "keys"):
            old = shelf.ids[shelf.ids < first_fresh]
            shelf.shed(old[self._memory.can_spare(old)])

    def _drop_unwritten(self) -> bool:
        """With no disk at all: lose embeddings, and then thin the past where it is densest."""
        for shelf in self._journal.all_of("snapshots", "keys", "embeddings"):
            if shelf.held:
                shelf.unlist(np.array([next(iter(shelf.held))]))
                return True
        held = np.sort(list(self._journal.shelf("pictures").held))
        if len(held) < 3:
            return False
        # The hole that is smallest for its age, so that the old past thins out evenly.
        holes = (held[2:] - held[:-2]) / (held[-1] - held[1:-1])
        lost = held[1 + holes.argmin(), None]
        for shelf in self._journal.all_of(*_OF_KEYFRAMES):
            shelf.unlist(lost)
        return True
