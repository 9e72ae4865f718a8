"""Lists of names: the household nouns, and the user's own."""

import codecs
import csv
import string
from functools import cache
from pathlib import Path

from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import MAX_SETTINGS_BYTES, read_whole

HOUSEHOLD = Path(__file__).with_name("nouns.txt")
MOST_NAMES = 2000
NO_KIND_OF_THEIR_HEAD = ("bottle cap",)
PUNCTUATION = string.punctuation + "\u2018\u2019\u201c\u201d"  # with curly quotes
ARTICLES = ("a", "an", "the", "my")
COLORS = "black blue brown gray green grey orange pink purple red white yellow".split()  # noqa: SIM905


@cache
def household_nouns() -> dict[str, float]:
    """With the usual length of each, in metres."""
    rows = (line.rsplit(" ", 1) for line in read_nouns(HOUSEHOLD))
    return {name: float(centimetres) / 100 for name, centimetres in rows}


def read_nouns(file: Path) -> list[str]:
    """One name a line, or a spreadsheet's first column. Empty ones, and those that begin with #, are left out."""
    text = _read_text(file)
    separator = max(",;", key=text.count) if file.suffix.lower() == ".csv" else "\t"
    names = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            cell = "".join(next(csv.reader([line.strip()], delimiter=separator))[:1]).strip()
            names += [category_name(cell)] if cell and not cell.startswith("#") else []
        except (InputError, csv.Error) as error:
            raise InputError(f"{file}, line {number}: {error}") from error
    if not 0 < len(names) <= MOST_NAMES:
        raise InputError(f"{file} must list from 1 to {MOST_NAMES:,} names, and has {len(names):,}")
    return names


def _read_text(file: Path) -> str:
    try:
        content = read_whole(file, MAX_SETTINGS_BYTES)
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # Notepad's and Excel's "Unicode"
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the list of names {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"cannot read the list of names {file}: save it as UTF-8 text, one name a line") from error


def head_noun(name: str) -> str:
    """What a name is a kind of: 'box' for 'cereal box' and for 'box of tea'."""
    key = category_key(name)
    return key if key in NO_KIND_OF_THEIR_HEAD else key.split(" of ")[0].split()[-1]


def phrases(words: str) -> list[str]:
    """Free words without punctuation around them or an article and then, if a colour comes first, without that too."""
    key = category_key(words)
    words = " ".join(filter(None, (word.strip(PUNCTUATION) for word in key.split()))) or key
    first, _, rest = words.partition(" ")
    if rest and first in ARTICLES:
        return phrases(rest)
    return [words, rest] if rest and first in COLORS else [words]
