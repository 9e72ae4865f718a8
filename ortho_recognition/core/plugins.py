"""Other people's code, named in a setting as 'package.module:name'."""

import pkgutil
from typing import Any

from ortho_recognition.core.errors import InputError


def load_named(name: str, kind: str) -> Any:
    """The object of that name. `kind` says what it is for, in the refusal."""
    if ":" not in name:
        raise InputError(f"name the {kind} as 'package.module:name', not {name!r}")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot load the {kind} {name!r}: {error}. Is its package installed or on PYTHONPATH?"
        ) from error
