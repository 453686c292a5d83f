"""A table of tensors on the host, of which only the rows in use take memory."""

import math
import mmap

import numpy as np
import torch
from torch import Tensor

FREE = -1
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)  # Python names it only from 3.13


class Rows:
    """Equal-shaped rows under integer ids. A dropped row's space goes to the next one added."""

    def __init__(self, capacity: int, shape: tuple[int, ...], dtype: torch.dtype) -> None:
        size = capacity * math.prod(shape) * dtype.itemsize
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
        self.values = torch.frombuffer(pages, dtype=dtype).view(capacity, *shape)
        self.owners = np.empty(0, np.int64)  # of the rows used so far
        self.count = 0

    @property
    def nbytes(self) -> int:
        return self.count * (self.values[0].nbytes + self.owners.itemsize)

    def ids(self) -> np.ndarray:
        return np.sort(self.owners[self.owners != FREE], kind="stable")

    def add(self, ids: np.ndarray | list[int], values: Tensor) -> None:
        """When it is full, the lowest ids make way."""
        if (excess := self.count + len(ids) - len(self.values)) > 0:
            self.drop(np.partition(self.owners[self.owners != FREE], excess - 1)[:excess])
        if (missing := self.count + len(ids) - len(self.owners)) > 0:
            self.owners = np.concatenate([self.owners, np.full(missing, FREE)])
        rows = np.flatnonzero(self.owners == FREE)[: len(ids)]
        self.owners[rows] = ids
        self.values[torch.from_numpy(rows)] = values.to(self.values)
        self.count += len(ids)

    def drop(self, ids: np.ndarray | list[int]) -> None:
        self.owners[np.isin(self.owners, ids)] = FREE
        self.count = int((self.owners != FREE).sum())

    def locate(self, ids: np.ndarray | list[int]) -> Tensor:
        """The rows of `values` that hold these ids."""
        order = np.argsort(self.owners, kind="stable")
        return torch.from_numpy(order[np.searchsorted(self.owners[order], ids)])

    def get(self, ids: np.ndarray | list[int]) -> Tensor:
        return self.values.index_select(0, self.locate(ids))

    def dot(self, rows: Tensor, vector: Tensor, part: int | slice = slice(None)) -> Tensor:
        """Multiply one part of each of the located rows by a vector."""
        table = self.values[: len(self.owners), part]
        # Gathering most of the table would cost more than scoring all of it.
        return table[rows] @ vector if len(rows) * 4 < len(table) else (table @ vector)[rows]
