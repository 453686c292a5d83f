"""A mission on disk: one SQLite file, written off the caller's thread."""

import fcntl
import itertools
import json
import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.records import MISSION_DATABASE, Pose
from frameblend_ros.store import schema

log = logging.getLogger(__name__)

DATABASE = MISSION_DATABASE
SNAPSHOT = "snapshot.safetensors"
RESERVED_BYTES = 2**30  # of the disk, left for the rest of the robot
MAX_WAITING_WRITES = 2  # so a crash loses at most this many frames; a slow disk slows the caller
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

Item = bytes | Tensor
Items = dict[tuple[str, int], Item]  # by kind and id


class Entry(NamedTuple):
    """What is kept of every frame, apart from its picture."""

    id: int  # rises with time, never changes and is never reused
    t: float
    stamp_ns: int
    wall_ns: int
    pose: Pose | None
    keyframe: int  # still frames share that of the frame before
    block: int | None  # that holds the keyframe's tokens; None for a glance
    camera: str


def to_bytes(item: Item) -> bytes:
    return item if isinstance(item, bytes) else safetensors.torch.save({"value": item})


def require_room(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) - size < RESERVED_BYTES:
        raise OSError(f"its disk is nearly full ({free / 2**30:.1f} GiB free)")


class Journal:
    def __init__(self, folder: Path, read_only: bool) -> None:
        self.folder = folder
        self.read_only = read_only
        self.fault = ""  # once set, nothing more is written
        self.identity: dict[str, str] = {}  # the models that made it; empty for a new mission
        self.resumed = False
        self.logging = False  # we have put the file in SQLite's write-ahead mode
        self.unwritten: Items = {}
        self.writer = ThreadPoolExecutor(1, "journal")
        self.places = threading.Semaphore(MAX_WAITING_WRITES)
        self.connections: list[sqlite3.Connection] = []
        self.lock: int | None = None
        # A new mission leaves nothing on disk until it begins.
        if read_only or os.path.exists(folder / DATABASE):  # noqa: PTH110 - it never raises
            self._open()

    def begin(self, identity: dict[str, str], frames_per_block: int) -> None:
        """Start a run. An old mission keeps its record of which models made it."""

        def prepare() -> None:
            self.writing.execute("PRAGMA journal_mode = WAL")
            self.logging = True
            run = (time.time_ns(), BOOT_ID.read_text().strip() if BOOT_ID.exists() else None)
            with self.writing as database:
                schema.upgrade(database, frames_per_block)
                database.executemany(
                    "INSERT OR IGNORE INTO identity VALUES (?, ?)", identity.items()
                )
                self.run = database.execute("INSERT INTO runs VALUES (NULL, ?, ?)", run).lastrowid

        if not (self.connections or self.fault):
            self._open()
        self.resumed = bool(self.identity)
        if not self.read_only:
            self._submit(prepare, 0)
            self.flush()
        if self.resumed:  # also if the disk had no room for the upgrade
            schema.view_as_current(self.reading, frames_per_block)

    def add(self, entry: Entry | None, items: Items) -> None:
        """Write a frame and its items as one transaction. Tensors must not change afterwards."""

        def insert() -> None:
            rows = [(*key, to_bytes(item)) for key, item in items.items()]
            with self.writing:
                if entry:
                    self._insert(entry)
                self.writing.executemany("REPLACE INTO items VALUES (?, ?, ?)", rows)
            for key in items:
                self.unwritten.pop(key, None)

        if not (self.fault or self.read_only):
            self.unwritten.update(items)
            self._submit(insert, 0)

    def save_snapshot(self, state: dict[str, Tensor]) -> None:
        def replace() -> None:
            partial = self.folder / f"{SNAPSHOT}.partial"
            partial.touch(0o600)
            with partial.open("wb") as file:
                file.write(safetensors.torch.save(state))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.folder / SNAPSHOT)

        self._submit(replace, sum(part.nbytes for part in state.values()))

    def snapshot(self) -> dict[str, Tensor] | None:
        with suppress(OSError, safetensors.SafetensorError):  # it only saves time
            return safetensors.torch.load_file(self.folder / SNAPSHOT)
        return None

    def entries(self) -> list[Entry]:
        rows = self._query(
            "SELECT frames.id, t, stamp_ns, ifnull(wall_ns, 0), pose, keyframe, block, "
            "ifnull(name, '') FROM frames LEFT JOIN cameras ON camera = cameras.id ORDER BY 1"
        )
        entries = map(Entry._make, rows)
        return [e._replace(pose=Pose(*json.loads(str(e.pose)))) if e.pose else e for e in entries]

    def next_id(self) -> int:
        """One past the highest id that a frame has ever had."""
        counted = self._query("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")
        source = "max(seq) FROM sqlite_sequence" if counted else "max(id) FROM frames"
        [(highest,)] = self._query(f"SELECT {source}")
        return 0 if highest is None else highest + 1

    def saved(self, kind: str) -> set[int]:
        return {key for (key,) in self._query("SELECT id FROM items WHERE kind = ?", kind)}

    def holds(self, kind: str, key: int) -> bool:
        return (kind, key) in self.unwritten or bool(
            self._query("SELECT 1 FROM items WHERE kind = ? AND id = ?", kind, key)
        )

    def read(self, kind: str, key: int) -> bytes:
        if (item := self.unwritten.get((kind, key))) is not None:
            return to_bytes(item)
        rows = self._query("SELECT data FROM items WHERE kind = ? AND id = ?", kind, key)
        if not rows:
            raise UserError(f"The mission in {self.folder} is damaged: it lacks {kind} {key}.")
        return rows[0][0]

    def set_aside(self) -> None:
        """Move this mission to a folder of its own under `earlier`, and start an empty one."""
        self._disconnect()
        earlier = self.folder / "earlier"
        try:
            earlier.mkdir(0o700, exist_ok=True)
            folders = (earlier / f"{number:03d}" for number in itertools.count(1))
            home = next(folder for folder in folders if not (folder / DATABASE).exists())
            home.mkdir(0o700, exist_ok=True)
            # The database moves last but for its log, which is empty unless a reader is at work.
            for name in (SNAPSHOT, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm"):
                with suppress(FileNotFoundError):
                    (self.folder / name).rename(home / name)
            self.fault = ""
            self.unwritten = {}
            self.identity = self._connect()
        except (OSError, sqlite3.Error) as error:
            self.unwritten = {}
            self.identity = {}
            self._stop(error)

    def flush(self) -> None:
        self.writer.submit(lambda: None).result()

    def close(self) -> None:
        self._disconnect()
        if self.lock is not None:
            os.close(self.lock)
            self.lock = None

    def _open(self) -> None:
        try:
            if not self.read_only:
                self._lock()
            self.identity = self._connect()
        except (OSError, sqlite3.Error, UserError) as error:
            self.close()
            raise UserError(f"Cannot open the mission in {self.folder}: {error}") from error

    def _insert(self, entry: Entry) -> None:
        known = "SELECT max(id) FROM cameras WHERE name = ?"
        (camera,) = self.writing.execute(known, [entry.camera]).fetchone()
        if camera is None:
            new = "INSERT INTO cameras (name) VALUES (?)"
            camera = self.writing.execute(new, [entry.camera]).lastrowid
        pose = entry.pose and json.dumps(astuple(entry.pose))
        self.writing.execute(
            "INSERT INTO frames VALUES "
            "(:id, :t, :stamp_ns, nullif(:wall_ns, 0), :pose, :keyframe, :block, :run, :camera)",
            entry._asdict() | {"pose": pose, "run": self.run, "camera": camera},
        )

    def _lock(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.lock = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError("another process is writing it. Choose another mission_dir.") from None

    def _connect(self) -> dict[str, str]:
        """Return the saved identity, which is empty for a new mission."""
        path = self.folder / DATABASE
        if not self.read_only and not path.exists():
            path.touch(0o600)
        address = f"{path.resolve().as_uri()}?mode={'ro' if self.read_only else 'rw'}"
        self.connections = [
            sqlite3.connect(address, uri=True, check_same_thread=False) for _ in range(2)
        ]
        self.reading, self.writing = self.connections
        if (version := schema.version_of(self.reading)) > (newest := schema.FORMAT_VERSION):
            raise UserError(f"its format, {version}, is newer than {newest}. Upgrade.")
        if not version and not self.read_only:
            if self.reading.execute("SELECT 1 FROM sqlite_master").fetchall():
                raise UserError(f"its {DATABASE} belongs to another program.")
            return {}
        return dict(self.reading.execute("SELECT * FROM identity"))

    def _disconnect(self) -> None:
        self.flush()
        while self.connections:
            connection = self.connections.pop(0)
            if not self.connections and self.logging:
                # One plain file can be copied, and read where nothing may be written.
                with suppress(sqlite3.Error):
                    connection.execute("PRAGMA busy_timeout = 200")
                    connection.execute("PRAGMA journal_mode = DELETE")
            connection.close()
        self.logging = False

    def _query(self, statement: str, *values: object) -> list[tuple]:
        try:
            return self.reading.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"Cannot read the mission in {self.folder}: {error}") from error

    def _submit(self, write: Callable[[], None], size: int) -> None:
        def attempt() -> None:
            try:
                if not self.fault:
                    require_room(self.folder, size)
                    write()
            except Exception as error:  # nobody waits for this thread, so it must report all
                self._stop(error)
            finally:
                self.places.release()

        self.places.acquire()
        self.writer.submit(attempt)

    def _stop(self, error: Exception) -> None:
        self.fault = f"The journal in {self.folder} has stopped: {error}"
        log.error(self.fault)
