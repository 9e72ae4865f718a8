"""Category names as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ortho_recognition.core.errors import InputError

MAX_NAME_LENGTH = 100
UNKNOWN = "(unknown)"  # what lists show for an object that has no name
LISTED_NAMES = 50
# Marks that come along unseen with pasted text. The joiners are not among them: Persian and emoji need those.
STRAY_MARKS = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]")
BLANK_LETTERS = re.compile("[\u115f\u1160\u2800\u3164\uffa0\u034f\ufe00-\ufe0f]")
WORD_BREAKS = re.compile(r"_|(?<=\w)[-\u2010](?=\w)")


def category_name(typed: str) -> str:
    """A name as it is shown: lower case, composed accents, single spaces and none at the ends."""
    if not isinstance(typed, str):
        raise InputError(f"a category must be text, not {type(typed).__name__}")
    name = _tidied(typed)
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the category {name!a} holds a control character or bytes that are not text")
    if not any(unicodedata.category(character)[0] not in "MZ" for character in category_key(name)):
        raise InputError("the category is empty, or has only characters that show nothing")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a category may have {MAX_NAME_LENGTH} characters, and this one has {len(name)}")
    if category_key(name).replace(" ", "") == UNKNOWN:
        raise InputError(f"{UNKNOWN} is what an object without a name is called, so it cannot be a category")
    return name


@lru_cache(maxsize=8192)
def category_key(name: str) -> str:
    """Equal for all spellings of one category: case, underscores, hyphens and unseen marks do not count."""
    folded = _tidied(unicodedata.normalize("NFKC", name).casefold()).replace("\u0131", "i")
    visible = "".join(c for c in BLANK_LETTERS.sub("", folded) if unicodedata.category(c) != "Cf")
    return " ".join(WORD_BREAKS.sub(" ", visible).split() or visible.split())


def same_category(one: str | None, other: str | None) -> bool:
    """False where either is unknown."""
    return bool(one and other and category_key(one) == category_key(other))


def no_such_category(name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    more = f", and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else ""
    return InputError(f"unknown category '{name}'; choose from: {', '.join(names[:LISTED_NAMES]) or '(none)'}{more}")


def _tidied(typed: str) -> str:
    # Python lowers the Turkish dotted capital I to an i with a second dot.
    lowered = STRAY_MARKS.sub("", typed).lower().replace("i\u0307", "i")
    return " ".join(unicodedata.normalize("NFC", lowered).split())
