"""How large a frame or a file may be. Each check comes before any memory is taken."""

from pathlib import Path

from ortho_recognition.core.errors import InputError

MAX_FRAME_POINTS = 16_000_000
MAX_DATA_BYTES = 1 << 30
MAX_SETTINGS_BYTES = 1 << 20
MAX_PHOTO_BYTES = 25 << 20


def require_file_size(path: Path, limit: int = MAX_DATA_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path} has {size:,} bytes, over the limit of {limit >> 20:,} MiB for such a file")


def read_whole(path: Path, limit: int = MAX_DATA_BYTES) -> bytes:
    require_file_size(path, limit)
    return path.read_bytes()


def require_frame_size(points: int) -> None:
    if points > MAX_FRAME_POINTS:
        raise InputError(f"a frame may have {MAX_FRAME_POINTS:,} points, and this one has {points:,}")
