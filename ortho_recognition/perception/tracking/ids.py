"""Object ids that are short enough to type, and that no node on this machine has used before."""

import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing

import platformdirs

BLOCK = 20
LARGEST_ID = 2**32 - 1


def fresh_ids() -> Iterator[int]:
    while True:
        start = _reserve_block()
        yield from range(start, start + BLOCK)


def _reserve_block() -> int:
    try:
        path = platformdirs.user_state_path("ortho_recognition", ensure_exists=True) / "ids.sqlite"
        with closing(sqlite3.connect(path)) as sql, sql:
            sql.execute("CREATE TABLE IF NOT EXISTS counter (key INTEGER PRIMARY KEY, next INTEGER)")
            # A random start keeps machines apart. The recognition node settles any clash that is left.
            sql.execute("INSERT OR IGNORE INTO counter VALUES (0, ?)", (random.randrange(1000, 90_000, BLOCK),))
            [(end,)] = sql.execute("UPDATE counter SET next = next + ? RETURNING next", (BLOCK,)).fetchall()
        return int((end - BLOCK - 1) % (LARGEST_ID - BLOCK) + 1)
    except (sqlite3.Error, OSError):
        # With nowhere to count, only the size of the range can keep ids from repeating.
        return random.randrange(10**8, 10**9)
