"""Records of one kind under integer ids: in a folder of logs, or in memory until written."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.store.columns import Columns, among
from frameblend_ros.store.log import CONTENTS, HEADER, Log, framed, is_sound
from frameblend_ros.store.spill import Spill

# A log is rewritten whole to erase from it, and the newest is scanned on opening.
LOG_BYTES = 32 * 2**20
LOG_RECORDS = 16384
UNWRITTEN = -1  # in place of a log's number
READ_BYTES = 2**20  # at once, so that they stay in a CPU's cache


class Missing(UserError):
    """A record was damaged. The shelf no longer lists it, so trying again gets further."""


class Shelf:
    def __init__(self, folder: Path | None, spill: Spill) -> None:
        self.folder = folder
        self.spill = spill
        paths = folder.glob("*.log") if folder else ()
        numbers = sorted(int(path.stem) for path in paths if path.stem.isdigit())
        self.logs = {number: Log(folder, number) for number in numbers if folder}
        rows = np.concatenate([np.empty(0, CONTENTS), *map(Log.contents, self.logs.values())])[::-1]
        self.contents = Columns(rows[np.unique(rows["id"], return_index=True)[1]])  # the later wins
        self.held: dict[int, bytes] = {}  # unwritten records, oldest first
        self.spilled: dict[int, tuple[int, int]] = {}  # likewise: the offset and the size
        self.held_bytes = 0
        self.lost = 0  # records found to be damaged since opening

    @property
    def ids(self) -> np.ndarray:
        return self.contents["id"]

    @property
    def nbytes(self) -> int:
        return self.held_bytes + self.contents.nbytes

    @property
    def disk_bytes(self) -> int:
        return sum(log.disk_bytes for log in self.logs.values())

    def __contains__(self, key: int) -> bool:
        return bool(self.holds(np.array([key]))[0])

    def holds(self, keys: np.ndarray) -> np.ndarray:
        return among(keys, self.ids)

    def __getitem__(self, key: int) -> bytes:
        [record] = self._read(np.array([key]), None, True)
        return record[HEADER.size :].tobytes()

    def rows(self, keys: np.ndarray, dtype: np.dtype, checked: bool = True) -> Iterator[np.ndarray]:
        """Yield records of one size as arrays, a few at a time."""
        size = HEADER.size + dtype.itemsize
        step = max(1, READ_BYTES // size)
        for start in range(0, len(keys), step):
            records = self._read(keys[start : start + step], size, checked)
            yield np.ndarray(len(records), dtype, records, HEADER.size, (size,))

    def put(self, key: int, data: bytes) -> None:
        self._drop_unwritten(key)
        self.held[key] = record = framed(key, data)
        self.held_bytes += len(record)
        place = int(np.searchsorted(self.ids, key))
        if key not in self:
            self.contents.insert(place, (key, UNWRITTEN, 0, 0))
        self.contents["log"][place] = UNWRITTEN
        self.contents["size"][place] = len(record)

    def flush(self) -> set[Path]:
        """Write what is unwritten, and return the files that grew."""
        grown = set()
        for key in [*self.spilled, *self.held]:
            log = self._log_with_room()
            offset = log.append(self._unwritten(key))
            place = np.searchsorted(self.ids, key)
            self.contents["log"][place] = log.number
            self.contents["offset"][place] = offset
            self._drop_unwritten(key)
            grown.add(log.path)
        return grown

    def shrink(self) -> bool:
        """Move the oldest record in memory to the spill file, if that can take it."""
        key = next(iter(self.held), None)
        if key is None or (offset := self.spill.write(self.held[key])) is None:
            return False
        size = len(self.held.pop(key))
        self.held_bytes -= size
        self.spilled[key] = offset, size
        return True

    def unlist(self, keys: np.ndarray) -> None:
        """Drop records. Those that are written stay in their logs until `compact`."""
        for key in keys[self.holds(keys)].tolist() if self.held or self.spilled else ():
            self._drop_unwritten(key)
        self.contents.keep(~among(self.ids, keys))

    def shed(self, keys: np.ndarray) -> None:
        """Drop those of the sorted keys that can go without rewriting a log."""
        homes = self.contents["log"]
        needed = np.setdiff1d(homes[~among(self.ids, keys)], [UNWRITTEN])
        self.unlist(self.ids[among(self.ids, keys) & ~among(homes, needed)])
        for log in [log for log in self.logs.values() if log.number not in needed]:
            self._rewrite(log)

    def compact(self, damaged_too: bool) -> None:
        """Leave in the logs only what is listed."""
        homes = self.contents["log"]
        live = np.bincount(homes + 1, self.contents["size"], max(self.logs, default=0) + 2)[1:]
        for log in list(self.logs.values()):
            if live[log.number] != log.size and (damaged_too or not log.damaged):
                self._rewrite(log)
        for partial in self.folder.glob("*.partial") if self.folder else ():
            partial.unlink()

    def lose(self, keys: np.ndarray) -> Missing:
        """Unlist damaged records, and return the error to raise."""
        for number in np.unique(self.contents["log"][among(self.ids, keys)]).tolist():
            if log := self.logs.get(number):
                log.damaged = True
        self.lost += len(keys)
        self.unlist(keys)
        return Missing(f"Record {keys[0]} in {self.folder or 'the temporary file'} is damaged.")

    def lose_deleted_logs(self) -> None:
        for log in [log for log in self.logs.values() if not log.path.exists()]:
            if len(keys := self.ids[self.contents["log"] == log.number]):
                self.lose(keys)
            del self.logs[log.number]

    def _unwritten(self, key: int) -> bytes:
        return self.held.get(key) or self.spill.read(*self.spilled[key])

    def _drop_unwritten(self, key: int) -> None:
        self.held_bytes -= len(self.held.pop(key, b""))
        if extent := self.spilled.pop(key, None):
            self.spill.erase(*extent)

    def _log_with_room(self) -> Log:
        assert self.folder
        last = next(reversed(self.logs.values()), None)
        if last and last.size < LOG_BYTES and last.count < LOG_RECORDS and not last.damaged:
            return last
        if last:
            last.seal(self.contents.rows(self.contents["log"] == last.number))
        self.folder.mkdir(0o700, exist_ok=True)
        log = Log(self.folder, last.number + 1 if last else 0)
        self.logs[log.number] = log
        return log

    def _rewrite(self, log: Log) -> None:
        inside = self.contents["log"] == log.number
        self.contents["offset"][inside] = log.rewrite(self.contents.rows(inside))
        if not log.count:
            del self.logs[log.number]
        elif log.number != max(self.logs):
            log.seal(self.contents.rows(inside))

    def _read(self, keys: np.ndarray, size: int | None, checked: bool) -> np.ndarray:
        """Return the bytes [keys, size] of whole records. Neighbours on disk take one read."""
        places = np.searchsorted(self.ids, keys)
        if not (listed := self.holds(keys)).all():
            raise Missing(f"The mission holds no record {keys[~listed][0]}.")
        homes, offsets, sizes = (self.contents[n][places] for n in ("log", "offset", "size"))
        size = size or int(sizes[0])
        if (sizes != size).any():
            raise self.lose(np.unique(keys[sizes != size]))
        records = np.empty((len(keys), size), np.uint8)
        apart = (np.diff(homes) != 0) | (np.diff(offsets) != size) | (homes[1:] == UNWRITTEN)
        edges = [0, *(np.flatnonzero(apart) + 1).tolist(), len(keys)]
        for start, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
            if homes[start] == UNWRITTEN:
                records[start] = np.frombuffer(self._unwritten(int(keys[start])), np.uint8)
            elif not _fill(records[start:end], self.logs[homes[start]].path, offsets[start]):
                records[start:end] = 0xFF
        sound = np.ndarray(len(keys), "<i8", records, 8, (size,)) == keys
        if checked:
            sound &= np.fromiter((is_sound(record.data) for record in records), bool, len(keys))
        if not sound.all():
            raise self.lose(np.unique(keys[~sound]))
        return records


def _fill(buffer: np.ndarray, path: Path, offset: int) -> bool:
    with suppress(OSError):
        file = os.open(path, os.O_RDONLY)
        try:
            return os.preadv(file, [buffer.data], offset) == buffer.nbytes
        finally:
            os.close(file)
    return False
