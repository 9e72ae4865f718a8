"""Errors whose message is meant for the user."""

from collections.abc import Iterable


class OrthoError(Exception):
    """Base of every refusal. The nodes and the command line show the message, not a traceback."""


class InputError(OrthoError, ValueError):
    """A message, file, array, name or setting that cannot be used."""


class StorageError(OrthoError):
    """The memory file cannot be read or written."""


class UnavailableError(OrthoError):
    """Something that the job needs is absent: weights, a library or a running node."""


class RefusalError(OrthoError):
    """The arm's task will not start, or will not go on. The message says why."""


def require_type(value: object, kind: type, advice: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"expected {kind.__name__}, not {type(value).__name__}: {advice}")


def unknown_choice(kind: str, given: object, choices: Iterable[object]) -> InputError:
    return InputError(f"unknown {kind} {given!r}; choose from: {', '.join(map(str, choices)) or '(none)'}")
