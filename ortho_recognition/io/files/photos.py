"""A photo of one object in a JPEG or PNG file, with an optional mask in NAME-mask.png."""

import glob
from pathlib import Path

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import read_whole
from ortho_recognition.core.photo import Photo
from ortho_recognition.io.messages.images import decode_photo

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png")
MASK_ENDINGS = ("-mask.png", "_mask.png")


def read_photo(path: Path) -> Photo:
    """Without a mask file, any transparency is the mask."""
    pixels = decode_photo(read_whole(path), str(path))
    mask = pixels[..., 3] > 127
    wanted = {path.stem.lower() + ending for ending in MASK_ENDINGS}
    for file in (file for file in path.parent.glob(f"{glob.escape(path.stem)}[-_]*") if file.name.lower() in wanted):
        drawn = decode_photo(read_whole(file), str(file))
        if drawn.shape != pixels.shape:
            raise InputError(f"{file} must have the proportions and size of {path.name}, turned upright as it is shown")
        grey = drawn[..., :3].max(axis=2) * (drawn[..., 3] > 127)
        mask = grey > grey.max() // 2
    try:
        return Photo(pixels[..., :3], mask)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
