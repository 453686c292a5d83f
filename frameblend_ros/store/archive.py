"""Where things go when host memory is full: the journal, or else a private temporary file."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.store.journal import Item, Journal, require_room, to_bytes


class Archive:
    def __init__(self, journal: Journal | None) -> None:
        self.journal = journal
        self.spill: IO[bytes] | None = None  # has no name, so it ends with the process
        self.extents: dict[tuple[str, int], tuple[int, int]] = {}  # size and offset
        self.spill_fault = ""

    @property
    def fault(self) -> str:
        return (self.journal.fault if self.journal else "") or self.spill_fault

    def keep(self, kind: str, key: int, item: Item) -> bool:
        """See that an item is on disk. False means that it must stay in memory."""
        with suppress(UserError):  # an unreadable journal holds nothing
            if self.journal and self.journal.holds(kind, key):
                return True
        if self.spill_fault:
            return False
        data = to_bytes(item)
        folder = Path("the temporary folder")
        try:
            folder = Path(tempfile.gettempdir())
            require_room(folder, len(data))
            self.spill = self.spill or tempfile.TemporaryFile()  # noqa: SIM115
            offset = self.spill.tell()
            self.spill.write(data)
            self.spill.flush()
        except OSError as error:
            self.spill_fault = f"Old frames are being forgotten. Cannot write to {folder}: {error}"
            return False
        self.extents[kind, key] = (len(data), offset)
        return True

    def saved(self, kind: str) -> set[int]:
        """The items of one kind that a resumed mission's journal holds."""
        return self.journal.saved(kind) if self.journal and self.journal.resumed else set()

    def read(self, kind: str, key: int) -> bytes:
        if self.spill and (kind, key) in self.extents:
            return os.pread(self.spill.fileno(), *self.extents[kind, key])
        assert self.journal
        return self.journal.read(kind, key)

    def tensor(self, kind: str, key: int) -> Tensor:
        try:
            return safetensors.torch.load(self.read(kind, key))["value"]
        except safetensors.SafetensorError as error:
            raise UserError(f"The mission's {kind} {key} is damaged: {error}") from error

    def embeddings(self, tokens: np.ndarray, block_tokens: int) -> Tensor:
        """The rows of sorted token ids, out of their blocks' embeddings."""
        blocks, starts = np.unique(tokens // block_tokens, return_index=True)
        offsets = np.split(tokens % block_tokens, starts[1:])
        pairs = zip(blocks.tolist(), offsets, strict=True)
        return torch.cat([self.tensor("embeddings", block)[rows] for block, rows in pairs])

    def snapshot(self) -> dict[str, Tensor] | None:
        return self.journal.snapshot() if self.journal else None

    def close(self) -> None:
        if self.spill:
            with suppress(OSError):  # closing retries the write that failed
                self.spill.close()
