"""Category names as people type them."""

import unicodedata

from ortho_recognition.core.errors import InputError

MAX_NAME_LENGTH = 100


def category_name(typed: str) -> str:
    """The one spelling of a name: lower case, composed accents, single spaces and none at the ends."""
    if not isinstance(typed, str):
        raise InputError(f"a category must be text, not {type(typed).__name__}")
    name = " ".join(unicodedata.normalize("NFC", typed.lower()).replace("\ufeff", "").replace("\u200b", "").split())
    if not name:
        raise InputError("the category is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a category may have {MAX_NAME_LENGTH} characters, and this one has {len(name)}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the category {name!a} holds a control character or bytes that are not text")
    return name
