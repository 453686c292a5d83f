"""What a streaming memory offers: one small interface for each of its callers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from torch import Tensor

from frameblend_ros.kv.search import Search
from frameblend_ros.kv.window import Window
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.context import Context
from frameblend_ros.settings import Resolved


class Ballot(NamedTuple):
    """One layer's choice. Each column is a voter: the layer, or one of its KV heads."""

    ids: Tensor  # [chosen, voters], on the host
    scores: Tensor  # the same shape


class Retrieval(NamedTuple):
    ballots: list[Ballot]  # by layer
    grain: int  # tokens per id: 1, or a block's
    cold: frozenset[int] = frozenset()  # ids with no KVs, which count only if recomputed


class Archive(ABC):
    """What a mission keeps of its blocks outside the memory."""

    @abstractmethod
    def saved(self, kind: str) -> np.ndarray:
        """The sorted blocks for which it has what `commit` returned under this name."""

    @abstractmethod
    def tensor(self, kind: str, block: int) -> Tensor | None: ...

    @abstractmethod
    def embeddings(self, block: int) -> Tensor:
        """They are encoded again if they are not saved."""

    @abstractmethod
    def snapshot(self) -> dict[str, Tensor] | None: ...


class Intake(ABC):
    """Takes frames in. Blocks' numbers rise, and a token's id is block x block tokens + offset."""

    @abstractmethod
    def append(self, block: int, embeddings: Tensor) -> None:
        """Prefill the next block. `commit` or `retract` must follow, once the device is done."""

    @abstractmethod
    def commit(self, block: int, redundant: bool) -> dict[str, Tensor]:
        """Keep it, and return what the journal needs. A redundant block is much like the last."""

    @abstractmethod
    def retract(self, block: int) -> None:
        """Leave no trace of the block just appended."""


class Retriever(ABC):
    """Fills a question's context."""

    backbone: Backbone
    context: Context
    own_positions = False  # recomputation uses each layer's positions in place of 0, 1, 2, ...

    @abstractmethod
    def holds(self, blocks: np.ndarray) -> np.ndarray:
        """Whether it can show the model something of each block."""

    @abstractmethod
    def retrieve(self, search: Search) -> Retrieval:
        """Let each layer choose."""

    def load(self, retrieval: Retrieval, fresh: Tensor) -> None:  # noqa: B027
        """Fill the context, unless `retrieve` has. The `fresh` ids are about to be overwritten."""

    @abstractmethod
    def embeddings(self, tokens: Tensor) -> Tensor:
        """The stored input embeddings of sorted token ids, from the host to the device."""


class Footprint(NamedTuple):
    nbytes: int  # of host memory in use
    slack_bytes: int = 0  # that may be held beyond those, however little is stored
    blocks_with_kvs: int | None = None  # if it can do without them
    blocks_held: int | None = None  # if it forgets by design


class Keeper(ABC):
    """Saves and restores what it holds, and gives up host memory on demand."""

    @abstractmethod
    def open(self, archive: Archive) -> None:
        """Start afresh, then take back what the archive has."""

    @abstractmethod
    def erase(self, blocks: np.ndarray) -> None:
        """Leave no trace of these sorted blocks, which the archive has already lost."""

    @abstractmethod
    def can_spare(self, blocks: np.ndarray) -> np.ndarray:
        """Whether the archive may drop each block's embeddings and keys."""

    def snapshot(self, block: int) -> dict[str, Tensor] | None:
        """A copy of the state after this block, when one is due and `open` would use it."""
        return None

    @abstractmethod
    def footprint(self) -> Footprint: ...

    @abstractmethod
    def shrink(self) -> bool:
        """Free some host memory at no loss of what can be recalled, if possible."""


class Memory(Intake, Retriever, Keeper):
    """All three, and what it takes to size one at start-up."""

    def __init__(self, backbone: Backbone, settings: Resolved, context: Context) -> None:
        self.backbone = backbone
        self.settings = settings
        self.context = context
        self.block_tokens = backbone.block_tokens
        self.window = Window(backbone, settings.prefill_window) if settings.prefill_window else None

    @staticmethod
    @abstractmethod
    def capacity(backbone: Backbone, settings: Resolved) -> int:
        """The most video tokens in a layer's context. Refuses settings that cannot work."""

    @property
    @abstractmethod
    def least_bytes(self) -> int:
        """The smallest host budget that it can keep to."""

    @abstractmethod
    def sizing(self) -> str:
        """One line for the log on how this memory grows."""
