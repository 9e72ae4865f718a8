"""The tables of a memory file.

`changes` and `entries` are the history, from which no row is ever deleted. `changes.stands`, and all of a lesson but
its id, digest and slot, follow from the history: `history.py` keeps them up to date.
"""

APPLICATION_ID = 0x4F525448  # "ORTH"
FORMAT_VERSION = 2
STATE = "category, correction, object_uuid, source, time"  # what an entry says of a lesson
NOT = "not "  # begins the slot of a rejection

# As they were in format 1.
VIEW_TABLES = (
    "CREATE TABLE clouds (digest BLOB PRIMARY KEY, metric INTEGER NOT NULL, arrays BLOB NOT NULL)",
    """CREATE TABLE cache (
        digest BLOB NOT NULL, owner TEXT NOT NULL, checksum INTEGER NOT NULL, content BLOB NOT NULL,
        PRIMARY KEY (digest, owner))""",
)

# Each takes the schema to make it in.
HISTORY_TABLES = (
    """CREATE TABLE {}.changes (
        id INTEGER PRIMARY KEY,
        uid BLOB NOT NULL UNIQUE,  -- the same in every memory that has this change
        clock INTEGER NOT NULL,  -- microseconds, but always above that of every change known when it was made
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        description TEXT NOT NULL,
        subject TEXT,  -- the category that was forgotten or renamed
        target INTEGER,  -- the change that was undone or redone
        brought_by INTEGER,  -- the merge, if it came from another memory
        stands INTEGER NOT NULL DEFAULT 1)""",
    "CREATE INDEX {}.changes_by_clock ON changes (clock)",
    "CREATE INDEX {}.changes_of_target ON changes (target) WHERE target IS NOT NULL",
    """CREATE TABLE {}.entries (
        lesson INTEGER NOT NULL,
        change INTEGER NOT NULL,
        category TEXT,  -- NULL retracts the lesson
        correction INTEGER, object_uuid TEXT, source TEXT, time TEXT,
        brought_by INTEGER,
        PRIMARY KEY (lesson, change)) WITHOUT ROWID""",
    "CREATE INDEX {}.entries_of_change ON entries (change)",
    "CREATE INDEX {}.entries_of_merge ON entries (brought_by) WHERE brought_by IS NOT NULL",
    """CREATE TABLE {}.lessons (
        id INTEGER PRIMARY KEY,
        digest BLOB NOT NULL,
        slot TEXT NOT NULL,  -- empty for a view's name; rejections, and the duplicates of format 1, have others
        change INTEGER,  -- whose entry holds now
        category TEXT,  -- NULL unless it is in force
        correction INTEGER, object_uuid TEXT, source TEXT, time TEXT,
        UNIQUE (digest, slot))""",
    "CREATE INDEX {}.lessons_of_category ON lessons (category, slot, digest, correction, source)",
    "CREATE INDEX {}.lessons_of_object ON lessons (object_uuid)",
    "CREATE TABLE {}.replies (request TEXT NOT NULL UNIQUE, reply TEXT NOT NULL)",
    "CREATE TABLE {}.cache_owners (role TEXT PRIMARY KEY, owner TEXT NOT NULL)",
)
