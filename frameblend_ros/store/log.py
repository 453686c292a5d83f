"""An append-only file of checksummed records. Damage costs only the records that it touches."""

import os
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

MAGIC = b"\x89FBr"
# The magic, the CRC-32 of all that follows, the id and the data's size.
HEADER = struct.Struct("<4sIqQ")
CONTENTS = np.dtype([("id", "<i8"), ("log", "<i4"), ("offset", "<u4"), ("size", "<u4")])
_CHECKED_FROM = 8


def framed(key: int, data: bytes) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(HEADER.pack(MAGIC, 0, key, len(data))[_CHECKED_FROM:]))
    return HEADER.pack(MAGIC, checksum, key, len(data)) + data


def is_sound(record: bytes | memoryview) -> bool:
    if len(record) < HEADER.size:
        return False
    magic, checksum, _, size = HEADER.unpack_from(record)
    whole = magic == MAGIC and HEADER.size + size == len(record)
    return whole and checksum == zlib.crc32(memoryview(record)[_CHECKED_FROM:])


def replace_file(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """After a crash the file is wholly old or wholly new."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    with partial.open("wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


class Log:
    def __init__(self, folder: Path, number: int) -> None:
        self.number = number
        self.path = folder / f"{number:06d}.log"
        self.listing = self.path.with_suffix(".toc")  # spares a full log from being scanned
        self.size = 0
        self.count = 0
        self.damaged = False

    @property
    def disk_bytes(self) -> int:
        return self.size + HEADER.size + self.count * CONTENTS.itemsize

    def contents(self) -> np.ndarray:
        """List its sound records, in the order written."""
        rows = self._listed()
        rows = self._scanned() if rows is None else rows
        self.count = len(rows)
        return rows

    def append(self, record: bytes) -> int:
        """Return its offset."""
        flags = os.O_WRONLY | (0 if self.size else os.O_CREAT)  # a deleted log must be noticed
        with os.fdopen(os.open(self.path, flags, 0o600), "wb") as file:
            file.seek(self.size)  # over whatever a failed write left
            file.write(record)
        self.size += len(record)
        self.count += 1
        return self.size - len(record)

    def seal(self, rows: np.ndarray) -> None:
        if not self.damaged:  # so that every later reader finds the damage too
            replace_file(self.listing, [framed(self.size, rows.tobytes())])

    def rewrite(self, rows: np.ndarray) -> np.ndarray:
        """Keep only these records, and return their new offsets."""
        self.listing.unlink(missing_ok=True)
        sizes = rows["size"].astype(np.int64)
        if len(rows):
            data = memoryview(self.path.read_bytes())
            extents = zip(rows["offset"].tolist(), sizes.tolist(), strict=True)
            replace_file(self.path, (data[start : start + size] for start, size in extents))
        else:
            self.path.unlink(missing_ok=True)
        self.size = int(sizes.sum())
        self.count = len(rows)
        self.damaged = False
        return sizes.cumsum() - sizes

    def _listed(self) -> np.ndarray | None:
        with suppress(OSError):
            self.size = self.path.stat().st_size
            record = self.listing.read_bytes()
            if is_sound(record) and HEADER.unpack_from(record)[2] == self.size:
                return np.frombuffer(record, CONTENTS, offset=HEADER.size)
        return None

    def _scanned(self) -> np.ndarray:
        data = b""
        with suppress(OSError):
            data = self.path.read_bytes()
            self.size = len(data)
        view = memoryview(data)
        rows = []
        start = 0
        while 0 <= (start := data.find(MAGIC, start)) <= len(data) - HEADER.size:
            _, _, key, size = HEADER.unpack_from(data, start)
            size += HEADER.size
            if sound := is_sound(view[start : start + size]):
                rows.append((key, self.number, start, size))
            start += size if sound else 1
        self.damaged = sum(row[-1] for row in rows) != self.size
        return np.array(rows, CONTENTS)
