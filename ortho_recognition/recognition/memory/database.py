"""The memory's SQLite file, and how it is opened and written safely."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ortho_recognition.core.errors import StorageError
from ortho_recognition.recognition.memory import format_1
from ortho_recognition.recognition.memory.schema import APPLICATION_ID, FORMAT_VERSION, HISTORY_TABLES, VIEW_TABLES

LOCK_TIMEOUT = 20.0  # seconds to wait for another process
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class DamageError(StorageError):
    """The file's bytes are not what was written."""


class Database:
    """A rollback journal, not a write-ahead log, so that copying the one file copies the whole memory.

    SQLite trusts its cached pages while a counter in the file stays the same, as it may when another file is copied
    over this one. So every write has a fresh connection, and so has a read once the file has changed.

    Args:
        read_only: Leave the file exactly as it is, even if its format is old.
    """

    def __init__(self, path: Path | None, read_only: bool = False) -> None:
        self.name = "the temporary memory" if path is None else str(path)
        self._path, self._read_only = path and path.absolute(), read_only
        self._lock = threading.RLock()
        self._head: tuple[int, bytes] | None = None  # the latest change that this instance has seen
        self._foreign_writes = 0
        with self._named_errors():
            if path is not None and not read_only:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._file_state = self._look_at_file()
            self._connection = self._connect(write=False, first=True)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the block ends. An inner block is part of the outer one."""
        with self._lock, self._named_errors():
            if self._connection.in_transaction:  # raises once it is closed
                yield self._connection
                return
            self._follow_file(write)
            with self._connection as sql:
                sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                self._notice_other_writers(sql)
                yield sql
                head = _head(sql) if write else self._head
            self._head = head
            if write:
                self._file_state = self._look_at_file()

    def foreign_writes(self) -> int:
        """A number that rises when someone else has changed the history."""
        with self.transaction():
            return self._foreign_writes

    def require_sound(self) -> None:
        """Read every page of the file, which opening it does not."""
        with self.transaction() as sql:
            self._check(sql, "quick_check")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _follow_file(self, write: bool) -> None:
        if write and self._read_only:
            raise StorageError(f"{self.name} was opened only to be read")
        if self._path is None:
            return
        if (state := self._look_at_file()) is None:
            if write:
                raise StorageError(f"cannot use {self.name}: it was moved or deleted while open. Nothing was changed")
        elif write or state != self._file_state:
            stale, self._connection, self._file_state = self._connection, self._connect(write), state
            stale.close()

    def _look_at_file(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            if self._path is not None:
                status = self._path.stat()
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    def _notice_other_writers(self, sql: sqlite3.Connection) -> None:
        if (head := _head(sql)) == self._head:
            return
        if self._head and not sql.execute("SELECT 1 FROM changes WHERE id = ? AND uid = ?", self._head).fetchone():
            self._check(sql, "quick_check")
            logging.getLogger(__name__).warning(
                "%s was overwritten while open, and has been read again. Use `ortho memory restore` instead: "
                "it is safe at any moment, and can be undone",
                self.name,
            )
        self._head, self._foreign_writes = head, self._foreign_writes + 1

    def _connect(self, write: bool, first: bool = False) -> sqlite3.Connection:
        may_create = first and not self._read_only
        address = f"{self._path.as_uri()}?mode={'rwc' if may_create else 'rw'}" if self._path else ":memory:"
        with ExitStack() as on_failure:
            sql = sqlite3.connect(
                address, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False, uri=True
            )
            on_failure.callback(sql.close)
            sql.execute("PRAGMA synchronous = EXTRA")
            sql.execute("PRAGMA temp_store = MEMORY")
            if may_create and _is_blank(sql):
                _create(sql)
            is_old = self._format(sql) < FORMAT_VERSION
            if first or is_old:
                self._check_history(sql)
            if is_old:
                self._upgrade(sql, write)
            on_failure.pop_all()
        return sql

    def _format(self, sql: sqlite3.Connection) -> int:
        if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            if _is_blank(sql):
                raise DamageError(f"{self.name} is empty, not a memory; it was left untouched")
            raise StorageError(f"{self.name} is some other program's database, not a memory; it was left untouched")
        if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise StorageError(
                f"{self.name} has format {version}, from a newer version; this one reads format {FORMAT_VERSION}. "
                "It was left untouched: upgrade to open it"
            )
        return int(version)

    def _check_history(self, sql: sqlite3.Connection) -> None:
        """The views are too large to read at every start. Each is checked against its digest on use."""
        with sql:
            sql.execute("BEGIN")
            for table in format_1.TABLES if self._format(sql) == 1 else ("changes", "entries", "lessons"):
                self._check(sql, f"integrity_check({table})")

    def _check(self, sql: sqlite3.Connection, pragma: str) -> None:
        if (verdict := sql.execute(f"PRAGMA main.{pragma}").fetchone()[0]) != "ok":
            raise DamageError(f"{self.name} is damaged, and was left untouched: {verdict[:200]}")

    def _upgrade(self, sql: sqlite3.Connection, write: bool) -> None:
        """In the file if it can be written, and else, for a reader, in RAM."""
        if not self._read_only:
            with suppress(*(() if write else (sqlite3.OperationalError,))), sql:
                sql.execute("BEGIN IMMEDIATE")
                if self._format(sql) == 1:  # unless another process was quicker
                    format_1.migrate(sql, "main")
                    sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        with sql:
            sql.execute("BEGIN")
            if self._format(sql) == 1:
                format_1.migrate(sql, "temp")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError, OSError) as error:
            is_damage = getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE_CODES
            kind = DamageError if is_damage or isinstance(error, UnicodeDecodeError) else StorageError
            raise kind(f"cannot use {self.name}: {error}. Nothing in it was changed") from error


def _head(sql: sqlite3.Connection) -> tuple[int, bytes] | None:
    return sql.execute("SELECT id, uid FROM changes ORDER BY id DESC LIMIT 1").fetchone()


def _is_blank(sql: sqlite3.Connection) -> bool:
    return not sql.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]


def _create(sql: sqlite3.Connection) -> None:
    with sql:
        sql.execute("BEGIN IMMEDIATE")
        if _is_blank(sql):  # unless another process was quicker
            for statement in (*VIEW_TABLES, *HISTORY_TABLES):
                sql.execute(statement.format("main"))
            sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
