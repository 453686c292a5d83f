"""Items of one kind: the newest in host memory, and the rest in the archive."""

import numpy as np

from frameblend_ros.store.archive import Archive


class Shelf:
    def __init__(self, archive: Archive, kind: str) -> None:
        self.archive = archive
        self.kind = kind
        self.keys = archive.saved(kind)  # of every item, wherever it is
        self.held: dict[int, bytes] = {}  # oldest first
        self.nbytes = 0

    def __getitem__(self, key: int) -> bytes:
        return self.held.get(key) or self.archive.read(self.kind, key)

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return np.fromiter(map(self.keys.__contains__, keys.tolist()), bool, len(keys))

    def put(self, key: int, data: bytes) -> None:
        self.keys.add(key)
        self.held[key] = data
        self.nbytes += len(data)

    def drop(self, key: int) -> None:
        self.keys.discard(key)
        self.nbytes -= len(self.held.pop(key, b""))

    def shrink(self) -> bool:
        """Leave the oldest item to the archive, if that can keep it."""
        oldest = next(iter(self.held), None)
        if oldest is None or not self.archive.keep(self.kind, oldest, self.held[oldest]):
            return False
        self.nbytes -= len(self.held.pop(oldest))
        return True
