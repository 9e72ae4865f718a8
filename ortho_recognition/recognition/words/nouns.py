"""Lists of names: the household nouns, and the user's own."""

from functools import cache
from pathlib import Path

from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import MAX_SETTINGS_BYTES, read_whole

HOUSEHOLD = Path(__file__).with_name("nouns.txt")
MOST_NAMES = 2000
NO_KIND_OF_THEIR_HEAD = ("bottle cap",)
ARTICLES = ("a", "an", "the", "my")
COLORS = "black blue brown gray green grey orange pink purple red white yellow".split()  # noqa: SIM905


@cache
def household_nouns() -> dict[str, float]:
    """With the usual length of each, in metres."""
    rows = (line.rsplit(" ", 1) for line in read_nouns(HOUSEHOLD))
    return {name: float(centimetres) / 100 for name, centimetres in rows}


def read_nouns(file: Path) -> list[str]:
    """One name a line. Empty lines, and those that begin with #, are left out."""
    try:
        lines = read_whole(file, MAX_SETTINGS_BYTES).decode("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {file} as UTF-8 text with one name a line: {error}") from error
    names = []
    for number, line in enumerate(lines, 1):
        try:
            names += [category_name(line)] if line.strip() and not line.lstrip().startswith("#") else []
        except InputError as error:
            raise InputError(f"{file}, line {number}: {error}") from error
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"{file} must list from 1 to {MOST_NAMES:,} names, and has {len(names):,}")
    return names


def head_noun(name: str) -> str:
    """What a name is a kind of: 'box' for 'cereal box' and for 'box of tea'."""
    key = category_key(name)
    return key if key in NO_KIND_OF_THEIR_HEAD else key.split(" of ")[0].split()[-1]


def phrases(words: str) -> list[str]:
    """Free words without an article and then, if they begin with a colour, without that too."""
    first, _, rest = (words := category_key(words)).partition(" ")
    if rest and first in ARTICLES:
        return phrases(rest)
    return [words, rest] if rest and first in COLORS else [words]
