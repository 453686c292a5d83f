"""A growing table of small rows, with each column contiguous so that it can be searched."""

import numpy as np

GROWTH = 1.25


class Columns:
    def __init__(self, rows: np.ndarray) -> None:
        """`rows` is a structured array."""
        self.dtype = rows.dtype
        self._length = len(rows)
        self._columns = {name: rows[name].copy() for name in rows.dtype.names or ()}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name][: self._length]

    @property
    def nbytes(self) -> int:
        return self._length * self.dtype.itemsize

    def row(self, place: int) -> list:
        return [column[: self._length][place].tolist() for column in self._columns.values()]

    def rows(self, places: np.ndarray | list[int]) -> np.ndarray:
        rows = np.empty(len(self[next(iter(self._columns))][places]), self.dtype)
        for name in self._columns:
            rows[name] = self[name][places]
        return rows

    def insert(self, place: int, row: tuple) -> None:
        end = self._length
        for (name, column), value in zip(self._columns.items(), row, strict=True):
            if end == len(column):
                larger = np.empty((int(end * GROWTH) + 64, *column.shape[1:]), column.dtype)
                larger[:end] = column
                self._columns[name] = column = larger
            column[place + 1 : end + 1] = column[place:end]
            column[place] = value
        self._length += 1

    def keep(self, mask: np.ndarray) -> None:
        for name in self._columns:
            self._columns[name] = self[name][mask]
        self._length = int(mask.sum())


def among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """`np.isin` for a sorted second array, in a time that hardly grows with it."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    return ordered[np.searchsorted(ordered, values).clip(max=len(ordered) - 1)] == values
