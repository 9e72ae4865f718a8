"""Read a whole file, unless it is too large to be what it is taken for."""

from pathlib import Path

from ortho_recognition.errors import InputError

MAX_DATA_BYTES = 1 << 30
MAX_SETTINGS_BYTES = 1 << 20


def require_file_size(path: Path, limit: int = MAX_DATA_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path} has {size:,} bytes, over the limit of {limit >> 20:,} MiB for such a file")


def read_whole(path: Path, limit: int = MAX_DATA_BYTES) -> bytes:
    require_file_size(path, limit)
    return path.read_bytes()
