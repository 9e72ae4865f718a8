"""The memory's SQLite file: its format, and how it is opened and written safely."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ortho_recognition.core.errors import StorageError

APPLICATION_ID = 0x4F525448  # "ORTH"
FORMAT_VERSION = 1
LOCK_TIMEOUT = 20.0  # seconds to wait for another process

SCHEMA = (
    """CREATE TABLE actions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        description TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')))""",
    "CREATE TABLE clouds (digest BLOB PRIMARY KEY, metric INTEGER NOT NULL, arrays BLOB NOT NULL)",
    """CREATE TABLE lessons (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        category TEXT NOT NULL,
        digest BLOB NOT NULL,
        object_uuid TEXT,
        correction INTEGER NOT NULL,
        added_by INTEGER NOT NULL,
        retracted_by INTEGER)""",
    "CREATE INDEX lessons_in_force ON lessons (retracted_by, category, digest, correction)",
    "CREATE INDEX lessons_of_object ON lessons (object_uuid)",
    "CREATE INDEX lessons_of_cloud ON lessons (digest)",
    "CREATE INDEX lessons_of_action ON lessons (added_by)",
    """CREATE TABLE cache (
        digest BLOB NOT NULL, owner TEXT NOT NULL, checksum INTEGER NOT NULL, content BLOB NOT NULL,
        PRIMARY KEY (digest, owner))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Database:
    """A rollback journal, not a write-ahead log, so that copying the one file copies the whole memory."""

    def __init__(self, path: Path | None) -> None:
        self.name = "the temporary memory" if path is None else str(path)
        with self._named_errors():
            if path is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path.absolute() if path else ":memory:", LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = EXTRA")
        try:
            self._require_our_format()
        except StorageError:
            self.close()
            raise

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the block ends. An inner block is part of the outer one."""
        with self._named_errors():
            is_inner = self._connection.in_transaction
        if is_inner:
            yield self._connection
            return
        with self._named_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    def foreign_writes(self) -> int:
        """A number that changes when another connection has written."""
        with self._named_errors():
            return int(self._connection.execute("PRAGMA data_version").fetchone()[0])

    def close(self) -> None:
        self._connection.close()

    def _require_our_format(self) -> None:
        if self._is_blank():
            with self.transaction(write=True) as sql:
                for statement in SCHEMA if self._is_blank() else ():
                    sql.execute(statement)
        with self.transaction() as sql:
            if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise StorageError(f"{self.name} is some other program's database, not a memory; it was left untouched")
            if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise StorageError(
                    f"{self.name} has format {version}, from a newer version; this one reads format {FORMAT_VERSION}. "
                    "It was left untouched: upgrade to open it"
                )
            # The clouds are too large to read at every start. Each is checked against its digest on use.
            for table in ("actions", "lessons"):
                if (verdict := sql.execute(f"PRAGMA integrity_check({table})").fetchone()[0]) != "ok":
                    raise StorageError(f"{self.name} is damaged, and was left untouched: {verdict[:200]}")

    def _is_blank(self) -> bool:
        with self.transaction() as sql:
            return not sql.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            moved = getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED"
            cause = "it was moved or deleted while open" if moved else error
            raise StorageError(f"cannot use {self.name}: {cause}. Nothing in it was changed") from error
