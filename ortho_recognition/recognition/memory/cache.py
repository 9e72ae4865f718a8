"""What can be computed again from the lessons, kept beside them: features and trained networks."""

import zlib
from collections.abc import Sequence

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.memory.database import Database

WHOLE_MEMORY = b""  # the digest of an entry that belongs to no single cloud


class Cache:
    """The entries of one encoder or learner. A damaged entry reads as a missing one."""

    def __init__(self, database: Database, owner: str) -> None:
        self._database, self._owner = database, owner

    def get(self, digest: bytes) -> bytes | None:
        with self._database.transaction() as sql:
            query = "SELECT checksum, CAST(content AS BLOB) FROM cache WHERE digest = ? AND owner = ?"
            row = sql.execute(query, (digest, self._owner)).fetchone()
        return row[1] if row and row[1] and zlib.crc32(row[1]) == row[0] else None

    def put(self, entries: dict[bytes, bytes]) -> None:
        rows = ((digest, self._owner, zlib.crc32(content), content) for digest, content in entries.items())
        with self._database.transaction(write=True) as sql:
            sql.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)

    def get_features(self, digest: bytes) -> Array | None:
        content = self.get(digest)
        return None if content is None else np.frombuffer(content[1:], chr(content[0])).astype(np.float32)

    def put_features(self, clouds: Sequence[ObjectCloud], features: Array) -> None:
        """Each row follows the letter of its NumPy type: half precision, where that loses nothing."""
        with np.errstate(over="ignore"):
            halves = features.astype(np.float16)
        kept = halves if np.array_equal(halves, features, equal_nan=True) else features.astype(np.float32)
        self.put(
            {cloud.digest: kept.dtype.char.encode() + row.tobytes() for cloud, row in zip(clouds, kept, strict=True)}
        )


def keep_only(database: Database, owners: dict[str, str]) -> None:
    """Say who owns the entries of each role, such as one model's features. Those of former owners are deleted."""
    with database.transaction() as sql:
        if owners.items() <= dict(sql.execute("SELECT role, owner FROM cache_owners")).items():
            return
    with database.transaction(write=True) as sql:
        sql.executemany("INSERT OR REPLACE INTO cache_owners VALUES (?, ?)", owners.items())
        sql.execute("DELETE FROM cache WHERE owner NOT IN (SELECT owner FROM cache_owners)")
