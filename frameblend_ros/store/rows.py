"""A growing table on the host, for the indexes that every question scans."""

import numpy as np
import torch
from torch import Tensor

FREE = -1


class Rows:
    """Equal-shaped rows under integer ids. A dropped row's space goes to the next one added."""

    def __init__(self, shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> None:
        self.values = torch.empty((64, *shape), dtype=dtype)
        self.owners = np.empty(0, np.int64)  # of the rows used so far
        self.count = 0

    @property
    def nbytes(self) -> int:
        return self.count * (self.values[0].nbytes + self.owners.itemsize)

    def ids(self) -> np.ndarray:
        return np.sort(self.owners[self.owners != FREE], kind="stable")

    def add(self, ids: np.ndarray | list[int], values: Tensor) -> None:
        used = len(self.owners)
        if (missing := self.count + len(ids) - used) > 0:
            self.owners = np.concatenate([self.owners, np.full(missing, FREE)])
        if len(self.owners) > len(self.values):
            larger = self.values.new_empty((len(self.owners) * 3 // 2, *self.values.shape[1:]))
            larger[:used] = self.values[:used]
            self.values = larger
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
