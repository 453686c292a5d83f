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

from frameblend_ros.errors import UserError
from frameblend_ros.recordings.foxglove import STANDARD_TYPES, Foxglove
from frameblend_ros.recordings.messages import Message, standard_types
from frameblend_ros.store.salvage import Salvage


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
        foxglove = Foxglove()
        indexed = bool(summary and summary.chunk_indexes)
        with self.path.open("rb") as file:
            reader = (SeekingReader if indexed else NonSeekingReader)(file)
            # With no index, sorting would load the whole file.
            for schema, channel, record in reader.iter_messages(topics, log_time_order=indexed):
                kind = _type_name(schema)
                data = record.data
                if topics is not None and schema and schema.name in STANDARD_TYPES:
                    data = foxglove.to_cdr(data, channel.message_encoding, schema)
                elif topics is not None:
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
    damaged: bool = False  # then its index cannot be trusted, and it is read row by row

    def contents(self) -> Contents:
        used = "SELECT name, type FROM topics WHERE id IN (SELECT topic_id FROM messages)"
        ends = "SELECT (SELECT min(timestamp) FROM messages), (SELECT max(timestamp) FROM messages)"
        try:
            with closing(self._connect()) as database:
                [(start, end)] = database.execute(ends)
                return Contents(dict(database.execute(used)), start or 0, end or 0)
        except sqlite3.DatabaseError:
            self.damaged = True
            if not (found := list(self._salvaged("NULL"))):
                raise
        return Contents({name: kind for name, kind, _, _ in found}, found[0][2], found[-1][2], True)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        for topic, kind, received_ns, data in (
            self._salvaged("data") if self.damaged else self._rows(topics)
        ):
            if topic in topics:
                yield Message(topic, kind, received_ns, _unpacked(data))

    def _rows(self, topics: Collection[str]) -> Iterator[Any]:
        query = (
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics "
            f"ON topics.id = topic_id WHERE name IN ({','.join('?' * len(topics))}) "
            "ORDER BY timestamp"
        )
        with closing(self._connect()) as database:
            yield from database.execute(query, list(topics))

    def _salvaged(self, data: str) -> Iterator[Any]:
        with closing(self._connect()) as database:
            salvage = Salvage(database)
            topics = {key: rest for key, *rest in salvage.rows("topics", "id, name, type")}
            for key, *rest in salvage.rows("messages", f"topic_id, timestamp, {data}"):
                if key in topics:
                    yield *topics[key], *rest

    def _connect(self) -> sqlite3.Connection:
        # `immutable` writes nothing beside the bag, but would miss a log left by a crash.
        mode = "mode=ro" if Path(f"{self.path}-wal").exists() else "immutable=1"
        uri = f"{self.path.absolute().as_uri()}?{mode}"
        return sqlite3.connect(uri, uri=True, check_same_thread=False)


@dataclass
class Ros1File:
    path: Path

    def contents(self) -> Contents:
        if self.path.suffix == ".active":
            raise UserError("it is a ROS 1 bag that was never closed. Run `rosbag reindex` on it.")
        with Reader(self.path) as bag:
            types = {
                link.topic: _ros2_name(link.msgtype) for link in bag.connections if link.msgcount
            }
            return Contents(types, bag.start_time, bag.end_time)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with Reader(self.path) as bag:
            links = [link for link in bag.connections if link.topic in topics]
            for link, received_ns, data in bag.messages(links):
                kind = _ros2_name(link.msgtype)
                yield Message(link.topic, kind, received_ns, _ros1_to_cdr(data, kind))


STORAGES = {".mcap": McapFile, ".db3": SqliteFile, ".bag": Ros1File, ".active": Ros1File}


def _type_name(schema: Any) -> str:
    name = schema.name if schema else "unknown"
    return STANDARD_TYPES.get(name) or _ros2_name(name)


def _ros2_name(name: str) -> str:
    name = name.replace("/msg/", "/").replace("tf/tfMessage", "tf2_msgs/TFMessage")
    return name.replace("/", "/msg/", 1)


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
