"""The journal's tables, and how a mission in an earlier format is read as one in this."""

import sqlite3

FORMAT_VERSION = 2
_FRAMES = """
    CREATE TABLE runs (id INTEGER PRIMARY KEY, started_ns INTEGER, boot TEXT);
    CREATE TABLE cameras (id INTEGER PRIMARY KEY, name TEXT NOT NULL, calibration TEXT);
    CREATE TABLE frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT, t REAL NOT NULL, stamp_ns INTEGER NOT NULL,
        wall_ns INTEGER, pose TEXT, keyframe INTEGER NOT NULL, block INTEGER,
        run INTEGER REFERENCES runs, camera INTEGER REFERENCES cameras
    );
"""
_NEW = f"""
    CREATE TABLE identity (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE items (kind TEXT, id INTEGER, data BLOB NOT NULL, PRIMARY KEY (kind, id));
    {_FRAMES}
"""
_FRAMES_OF_FORMAT_1 = """
    SELECT rowid - 1 AS id, t, stamp_ns, NULL AS wall_ns, pose, picture AS keyframe,
        picture / {frames_per_block} AS block, NULL AS run, NULL AS camera FROM sightings
"""
_UPGRADE_FORMAT_1 = f"""
    {_FRAMES}
    INSERT INTO frames {_FRAMES_OF_FORMAT_1};
    DROP TABLE sightings;
    UPDATE items SET kind = 'keyframe' WHERE kind = 'thumbnail';
"""
# Temporary things hide the file's own, and are never written to it.
_VIEW_FORMAT_1 = f"""
    CREATE TEMP VIEW frames AS {_FRAMES_OF_FORMAT_1};
    CREATE TEMP TABLE cameras (id, name);
    CREATE TEMP VIEW items AS SELECT * FROM main.items
        UNION ALL SELECT 'keyframe', id, data FROM main.items WHERE kind = 'thumbnail';
"""


def version_of(database: sqlite3.Connection) -> int:
    """0 is a file with no mission in it."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection, frames_per_block: int) -> None:
    """Begin one transaction that makes the tables current. The caller commits it."""
    script = {0: _NEW, 1: _UPGRADE_FORMAT_1, FORMAT_VERSION: ""}[version_of(database)]
    script = script.format(frames_per_block=frames_per_block)
    database.executescript(f"BEGIN; {script} PRAGMA user_version = {FORMAT_VERSION};")


def view_as_current(database: sqlite3.Connection, frames_per_block: int) -> None:
    """Let this connection read the current tables, leaving the file as it is."""
    if version_of(database) == 1:
        database.executescript(_VIEW_FORMAT_1.format(frames_per_block=frames_per_block))
