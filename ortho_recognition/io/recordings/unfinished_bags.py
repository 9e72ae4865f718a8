"""Read a bag file from its start, without the index at its end, which a crash or a full disk leaves unwritten."""

import io
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors, normalize
from rosbags.rosbag2.storage_mcap import decompress
from rosbags.typesys.msg import normalize_msgtype

from ortho_recognition.core.limits import MAX_DATA_BYTES

MCAP_MAGIC, ROS1_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n"
SCHEMA, CHANNEL, MESSAGE, CHUNK = 3, 4, 5, 6  # MCAP's opcodes


class Record(NamedTuple):
    """One serialised message."""

    topic: str
    kind: str
    nanoseconds: int
    data: bytes


def salvaged_records(path: Path) -> Iterator[Record]:
    """In the order written, up to the first that is not whole."""
    # The break shows as whatever a struct, SQLite or a decompressor makes of it.
    with suppress(Exception), path.open("rb") as file:
        if file.read(len(MCAP_MAGIC)) == MCAP_MAGIC:
            yield from _mcap_records(file, {}, {})
        elif file.seek(0) == 0 and file.read(len(ROS1_MAGIC)) == ROS1_MAGIC:
            yield from _ros1_records(file, {})
        else:
            yield from _db3_records(path)


def _mcap_records(file: BinaryIO, schemas: dict[int, str], channels: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while opcode := file.read(1):
        size = _number(file, "<Q")
        if opcode[0] == CHUNK:
            _, _, expanded, checksum = struct.unpack("<QQQI", file.read(28))
            compression, stored = _sized(file).decode(), _number(file, "<Q")
            # The records of a plain chunk simply follow, so even half of one is read.
            if compression and expanded <= MAX_DATA_BYTES:
                chunk = decompress(_exactly(file, stored), compression, expanded, checksum)
                yield from _mcap_records(io.BytesIO(chunk), schemas, channels)
            continue
        record = io.BytesIO(_exactly(file, size))
        key = _number(record, "<H") if opcode[0] in (SCHEMA, CHANNEL, MESSAGE) else 0
        if opcode[0] == SCHEMA:
            schemas[key] = _sized(record).decode()
        elif opcode[0] == CHANNEL:
            kind = schemas.get(_number(record, "<H"), "")
            channels[key] = (_sized(record).decode(), kind)
        elif opcode[0] == MESSAGE:
            _, nanoseconds, _ = struct.unpack("<IQQ", record.read(20))
            yield Record(*channels[key], nanoseconds, record.read())


def _ros1_records(file: BinaryIO, connections: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header = Header.read(file)
        operation = header.get_uint8("op")
        if operation == RecordType.CHUNK and header.get_string("compression") == "none":
            file.read(4)  # its length, which is 0 in the chunk that was being written
            continue
        data = _sized(file)
        if operation == RecordType.CHUNK:
            yield from _ros1_records(io.BytesIO(decompressors[header.get_string("compression")](data)), connections)
        elif operation == RecordType.CONNECTION:
            kind = Header.read(io.BytesIO(struct.pack("<I", len(data)) + data)).get_string("type")
            connections[header.get_uint32("conn")] = (normalize(header.get_string("topic")), normalize_msgtype(kind))
        elif operation == RecordType.MSGDATA:
            yield Record(*connections[header.get_uint32("conn")], header.get_time("time"), data)


def _db3_records(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file shorter than its header says
        topics = {key: (name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")}
        for key, nanoseconds, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            yield Record(*topics[key], nanoseconds, data)


def _number(file: BinaryIO, layout: str) -> int:
    return int(struct.unpack(layout, file.read(struct.calcsize(layout)))[0])


def _sized(file: BinaryIO) -> bytes:
    return _exactly(file, _number(file, "<I"))


def _exactly(file: BinaryIO, size: int) -> bytes:
    if size > MAX_DATA_BYTES or len(data := file.read(size)) < size:
        raise EOFError
    return data
