"""A mission's shelves, and the folder that they are written to if it has one."""

import logging
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from frameblend_ros.errors import UserError
from frameblend_ros.records import MISSION_DATABASE
from frameblend_ros.store import folders
from frameblend_ros.store.folders import KINDS, kind_of
from frameblend_ros.store.marker import FORMAT_VERSION, MARKER_BYTES, read_marker, write_marker
from frameblend_ros.store.migration import OldMission
from frameblend_ros.store.shelf import Shelf
from frameblend_ros.store.spill import Spill, require_room

log = logging.getLogger(__name__)

MIRRORED = ("frames", "sources")
SYNC_SECONDS = 2.0  # the most that a power cut loses, if the disk keeps up
_MIGRATED_AT_ONCE = 4 * 2**20  # bytes


class Journal:
    """What cannot be written yet stays on its shelf, and each `flush` tries again."""

    def __init__(self, folder: Path | None, read_only: bool = False) -> None:
        self.folder = folder
        self.writing = folder is not None and not read_only
        self.spill = Spill()
        self.shelves: dict[str, Shelf] = {}
        self.identity: dict[str, str] = {}  # the models that it was last made with
        self.fault = ""
        self.migrating = False  # its old database is still what the folder holds
        self._marked = False  # the marker is up to date
        self._troubles: list[str] = []
        self._lock: int | None = None
        self._syncer = ThreadPoolExecutor(1, "journal")
        self._syncing: Future[None] | None = None
        self._unsynced: set[Path] = set()
        self._synced_at = 0.0
        # A new mission leaves nothing on disk until it begins.
        if folder and (read_only or folders.is_mission(folder)):
            self._open(folder)

    @property
    def nbytes(self) -> int:
        return sum(shelf.nbytes for shelf in self.shelves.values())

    @property
    def disk_bytes(self) -> int:
        logs = sum(shelf.disk_bytes for shelf in self.shelves.values())
        return logs and logs + MARKER_BYTES

    @property
    def damage(self) -> list[str]:
        hurt = (log for shelf in self.shelves.values() for log in shelf.logs.values())
        return [*self._troubles, *(f"{log.path} is damaged." for log in hurt if log.damaged)]

    def begin(self, identity: dict[str, str]) -> None:
        """Say which models `shelf` means from now on. What others made is kept."""
        if self.folder and self.writing and self._lock is None:
            self._open(self.folder)
        self.identity = identity
        self._marked = False
        self.flush()

    def shelf(self, kind: str) -> Shelf:
        models = "".join(self.identity.get(name, "") for name in KINDS[kind])
        return self._named(f"{kind}.{zlib.crc32(models.encode()):08x}" if KINDS[kind] else kind)

    def copies(self, kind: str) -> list[Shelf]:
        return [self.shelf(kind), *([self._named(f"{kind}.copy")] if kind in MIRRORED else [])]

    def all_of(self, *kinds: str) -> list[Shelf]:
        """Whichever models made them."""
        return [s for kind in kinds for name, s in self.shelves.items() if kind_of(name) == kind]

    def put(self, kind: str, key: int, data: bytes) -> None:
        for shelf in self.copies(kind):
            shelf.put(key, data)

    def flush(self) -> None:
        """A frame is written after its picture and indexes, so a crash leaves no half of one."""
        if self._write(self._mark):
            self._sync()

    def shrink(self) -> bool:
        return any(shelf.shrink() for shelf in self.all_of(*KINDS))

    def start_afresh(self) -> None:
        """Move this mission to a folder of its own under `earlier`."""
        self.flush()
        if self.folder:
            try:
                folders.set_aside(self.folder)
            except OSError as error:
                raise UserError(f"Cannot move the mission in {self.folder}: {error}") from error
        self.spill.close()
        self.spill = Spill()
        self.shelves = {}
        self.identity = {}
        self.migrating = False
        self._troubles = []

    def close(self) -> None:
        if self._lock is not None:
            self._write(lambda folder: None if self.migrating else self._mark(folder))
            self._syncer.shutdown()
            _sync_files(self._unsynced)
            os.close(self._lock)
            self._lock = None
        self.writing = False
        self.spill.close()

    def _named(self, name: str) -> Shelf:
        if name not in self.shelves:
            fresh = self.migrating and not self.writing  # a migration that was cut short left logs
            home = self.folder / name if self.folder and not fresh else None
            self.shelves[name] = Shelf(home, self.spill)
        return self.shelves[name]

    def _open(self, folder: Path) -> None:
        try:
            if self.writing:
                self._lock = folders.lock(folder)
            elif not folders.is_mission(folder):
                raise UserError(f"it has no {MISSION_DATABASE}.")
            version, self.identity = read_marker(folder)
            if 0 < version < FORMAT_VERSION:
                return self._migrate(folder, OldMission(folder, version))
            if not version and folders.is_mission(folder):
                self._keep_damaged(folder)
            self._marked = version == FORMAT_VERSION
            for path in folders.shelf_folders(folder):
                self._named(path.name)
        except (OSError, sqlite3.Error, UserError) as error:
            self.writing = False
            self.close()
            raise UserError(f"Cannot open the mission in {folder}: {error}") from error

    def _migrate(self, folder: Path, old: OldMission) -> None:
        log.info("Reading %s, which is in format %d.", folder, old.version)
        self.migrating = True
        for leftover in folders.shelf_folders(folder) if self.writing else ():
            shutil.rmtree(leftover)
        for record in old.records():
            self.put(*record)
            if sum(shelf.held_bytes for shelf in self.shelves.values()) > _MIGRATED_AT_ONCE:
                self._write(lambda _: None)
                while self.shrink():
                    pass
        if old.damaged:
            self._keep_damaged(folder)

    def _keep_damaged(self, folder: Path) -> None:
        self._troubles.append(f"{folder / MISSION_DATABASE} is damaged.")
        if self.writing:
            (folder / folders.DAMAGED).mkdir(0o700, exist_ok=True)
            for file in folder.glob(f"{MISSION_DATABASE}*"):
                shutil.copy(file, folder / folders.DAMAGED)

    def _mark(self, folder: Path) -> None:
        if not self._marked:
            _sync_files(self._unsynced)
            write_marker(folder, self.identity)
            self._marked = True
            self.migrating = False

    def _write(self, then: Callable[[Path], None]) -> bool:
        if not (self.folder and self.writing):
            return False
        try:
            if self.fault or (self._marked and not folders.is_mission(self.folder)):
                self._notice_deletion(self.folder)
            require_room(self.folder, 0)
            for shelf in self.all_of(*KINDS):
                self._unsynced |= shelf.flush()
            then(self.folder)
        except (OSError, sqlite3.Error, UserError) as error:
            if not self.fault:
                log.error("The journal in %s has paused: %s", self.folder, error)
            self.fault = f"The journal in {self.folder} has paused: {error}"
            return False
        if self.fault:
            log.info("The journal in %s has caught up.", self.folder)
        self.fault = ""
        return True

    def _notice_deletion(self, folder: Path) -> None:
        before = sum(shelf.lost for shelf in self.shelves.values())
        for shelf in self.shelves.values():
            shelf.lose_deleted_logs()
        if gone := self._marked and not folders.is_mission(folder):
            assert self._lock is not None
            if not folder.exists() or not os.path.samestat(os.fstat(self._lock), folder.stat()):
                self._lock, old = folders.lock(folder), self._lock
                os.close(old)
            self._marked = False
        if gone or sum(shelf.lost for shelf in self.shelves.values()) > before:
            self._troubles.append(f"Files in {folder} were deleted while it was in use.")

    def _sync(self) -> None:
        idle = self._syncing is None or self._syncing.done()
        if idle and time.monotonic() - self._synced_at >= SYNC_SECONDS / 2:
            self._syncing = self._syncer.submit(_sync_files, self._unsynced)
            self._unsynced = set()
            self._synced_at = time.monotonic()


def _sync_files(paths: set[Path]) -> None:
    for path in paths:
        with suppress(OSError), path.open("rb") as file:  # it may have been erased since
            os.fsync(file.fileno())
