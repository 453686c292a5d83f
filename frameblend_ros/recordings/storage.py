"""One data file of a bag: MCAP, sqlite3 or ROS 1. Each is opened anew for every pass.

rosbags reads ROS 2 files too, but refuses a whole file for a cut end or for a type definition
that it cannot parse on any topic.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import zstandard
from mcap.reader import NonSeekingReader, SeekingReader
from mcap.summary import Summary
from rosbags.rosbag1 import Reader

from frameblend_ros.recordings.messages import Message, standard_types


@dataclass
class Contents:
    types: dict[str, str] = field(default_factory=dict)  # of the topics that hold messages
    start_ns: int = 0
    end_ns: int = 0
    damaged: bool = False


class Storage(Protocol):
    path: Path

    def contents(self) -> Contents: ...

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...


@dataclass
class McapFile:
    path: Path

    def contents(self) -> Contents:
        summary = self._summary()
        if not (summary and summary.statistics and summary.statistics.channel_message_counts):
            return self._scan()
        statistics = summary.statistics
        types = {
            channel.topic: _type_name(summary.schemas.get(channel.schema_id))
            for channel in summary.channels.values()
            if statistics.channel_message_counts.get(channel.id)
        }
        return Contents(types, statistics.message_start_time, statistics.message_end_time)

    def messages(self, topics: Collection[str] | None) -> Iterator[Message]:
        summary = self._summary()
        indexed = bool(summary and summary.chunk_indexes)
        with self.path.open("rb") as file:
            reader = (SeekingReader if indexed else NonSeekingReader)(file)
            # With no index, sorting would load the whole file.
            for schema, channel, record in reader.iter_messages(topics, log_time_order=indexed):
                kind = _type_name(schema)
                data = record.data
                if topics is not None:
                    ros1 = channel.message_encoding == "ros1"
                    data = _ros1_to_cdr(data, kind) if ros1 else _unpacked(data)
                yield Message(channel.topic, kind, record.log_time, data)

    def _summary(self) -> Summary | None:
        # In a cut file the footer is arbitrary bytes, which fail in arbitrary ways.
        with self.path.open("rb") as file, suppress(Exception):
            return SeekingReader(file).get_summary()
        return None

    def _scan(self) -> Contents:
        contents = Contents()
        try:
            for message in self.messages(None):
                if not contents.types:
                    contents.start_ns = message.received_ns
                contents.types[message.topic] = message.type
                contents.end_ns = message.received_ns
        except Exception:
            if not contents.types:
                raise
            contents.damaged = True
        return contents


@dataclass
class SqliteFile:
    path: Path

    def contents(self) -> Contents:
        used = "SELECT name, type FROM topics WHERE id IN (SELECT topic_id FROM messages)"
        ends = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
        [(start, end)] = self._rows(ends)
        return Contents(dict(self._rows(used)), start or 0, end or 0)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        query = (
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics "
            f"ON topics.id = topic_id WHERE name IN ({','.join('?' * len(topics))}) "
            "ORDER BY timestamp"
        )
        for topic, kind, received_ns, data in self._rows(query, *topics):
            yield Message(topic, kind, received_ns, _unpacked(data))

    def _rows(self, query: str, *values: str) -> Iterator[Any]:
        # `immutable` writes nothing beside the bag, but would miss a log left by a crash.
        mode = "mode=ro" if Path(f"{self.path}-wal").exists() else "immutable=1"
        uri = f"{self.path.absolute().as_uri()}?{mode}"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
            yield from database.execute(query, values)


@dataclass
class Ros1File:
    path: Path

    def contents(self) -> Contents:
        with Reader(self.path) as bag:
            types = {link.topic: link.msgtype for link in bag.connections if link.msgcount}
            return Contents(types, bag.start_time, bag.end_time)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with Reader(self.path) as bag:
            links = [link for link in bag.connections if link.topic in topics]
            for link, received_ns, data in bag.messages(links):
                cdr = _ros1_to_cdr(data, link.msgtype)
                yield Message(link.topic, link.msgtype, received_ns, cdr)


STORAGES = {".mcap": McapFile, ".db3": SqliteFile, ".bag": Ros1File}


def _type_name(schema: Any) -> str:
    return schema.name.replace("/msg/", "/").replace("/", "/msg/", 1) if schema else "unknown"


def _ros1_to_cdr(data: bytes, kind: str) -> bytes:
    """A message that cannot be converted comes back empty, and is skipped as broken."""
    with suppress(Exception):
        return bytes(standard_types().ros1_to_cdr(data, kind))
    return b""


def _unpacked(data: bytes) -> bytes:
    """Undo compression by message, which only metadata.yaml declares. CDR never starts so."""
    if data.startswith(zstandard.FRAME_HEADER):
        with suppress(zstandard.ZstdError):
            return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data
