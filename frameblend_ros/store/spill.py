"""Where records that the journal does not hold go when host memory is full."""

import os
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import IO

RESERVED_BYTES = 2**30  # of a disk, left for the rest of the robot


def require_room(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) - size < RESERVED_BYTES:
        raise OSError(f"its disk is nearly full ({free / 2**30:.1f} GiB free)")


class Spill:
    """One file that has no name, so it ends with the process."""

    def __init__(self) -> None:
        self.fault = ""
        self._file: IO[bytes] | None = None
        self._end = 0
        self._free: defaultdict[int, list[int]] = defaultdict(list)  # offsets, by size

    def write(self, record: bytes) -> int | None:
        """Return its offset, or None if it must stay in memory."""
        free = self._free.get(len(record))
        offset = free.pop() if free else self._end
        try:
            require_room(Path(tempfile.gettempdir()), len(record))
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            if os.pwrite(self._file.fileno(), record, offset) < len(record):
                raise OSError("its disk is full")
        except OSError as error:
            self.fault = f"Old frames are being lost. Cannot write a temporary file: {error}"
            return None
        self.fault = ""
        self._end = max(self._end, offset + len(record))
        return offset

    def read(self, offset: int, size: int) -> bytes:
        assert self._file
        return os.pread(self._file.fileno(), size, offset)

    def erase(self, offset: int, size: int) -> None:
        assert self._file
        os.pwrite(self._file.fileno(), bytes(size), offset)
        self._free[size].append(offset)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
