"""mission.db, which makes a folder a mission: its format's version, and the models that made it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from frameblend_ros.errors import UserError
from frameblend_ros.records import MISSION_DATABASE

FORMAT_VERSION = 3
MARKER_BYTES = 8192  # two of SQLite's pages


def connect(folder: Path) -> sqlite3.Connection:
    database = sqlite3.connect(
        f"{(folder / MISSION_DATABASE).resolve().as_uri()}?mode=ro", uri=True
    )
    database.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short be read
    return database


def read_marker(folder: Path) -> tuple[int, dict[str, str]]:
    """Return the version, which is 0 if it cannot be read, and the identity."""
    version = 0
    identity = {}
    with suppress(sqlite3.Error), closing(connect(folder)) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        if not version and database.execute("SELECT 1 FROM sqlite_master").fetchall():
            raise UserError(f"its {MISSION_DATABASE} belongs to another program.")
        identity = dict(database.execute("SELECT name, value FROM identity"))
    if version > FORMAT_VERSION:
        raise UserError(f"its format, {version}, is newer than {FORMAT_VERSION}. Upgrade.")
    return version, identity


def write_marker(folder: Path, identity: dict[str, str]) -> None:
    """This is what ends a migration, so it replaces the old file in one step."""
    partial = folder / f"{MISSION_DATABASE}.partial"
    for leftover in folder.glob(f"{partial.name}*"):
        leftover.unlink()
    partial.touch(0o600)
    with closing(sqlite3.connect(partial)) as database, database:
        database.execute("CREATE TABLE identity (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.executemany("INSERT INTO identity VALUES (?, ?)", identity.items())
    if (folder / f"{MISSION_DATABASE}-wal").exists():  # SQLite would apply it to the new file
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / MISSION_DATABASE)) as old:
            old.execute("PRAGMA journal_mode = DELETE")
    for name in (f"{MISSION_DATABASE}-wal", f"{MISSION_DATABASE}-shm", "snapshot.safetensors"):
        (folder / name).unlink(missing_ok=True)
    partial.replace(folder / MISSION_DATABASE)
