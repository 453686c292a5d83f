"""Reads what is sound of an SQLite table."""

import sqlite3
from collections.abc import Iterator

_TRIES = 64  # at the next row, before the steps start to grow
_LAST_ROWID = 2**40


class Salvage:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.damaged = False
        database.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short be read

    def rows(self, table: str, columns: str) -> Iterator[tuple]:
        """Yield rows in their order, stepping over those that cannot be read."""
        query = f"SELECT rowid, {columns} FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
        start = failures = 0
        while start < _LAST_ROWID:
            try:
                found = self.database.execute(query, [start]).fetchall()
            except sqlite3.Error:
                self.damaged = True
                failures += 1
                start += 1 + failures * failures // _TRIES**2 * (1 + start // 1024)
                continue
            if not found:
                return
            failures = 0
            start = max(start, found[0][0]) + 1
            yield found[0][1:]
