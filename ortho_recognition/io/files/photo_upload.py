"""A photo from the bytes of a JPEG or PNG file, as a phone saves it."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import MAX_FRAME_POINTS, MAX_PHOTO_BYTES
from ortho_recognition.core.photo import Photo

WORKING_SIDE = 900  # pixels: enough for a crop of an object that fills a quarter of the width


def decode_photo(content: bytes) -> Photo:
    """Upright, going by its EXIF tag. Where a PNG is transparent, that is taken for the background."""
    if len(content) > MAX_PHOTO_BYTES:
        raise InputError(f"a photo may have {MAX_PHOTO_BYTES >> 20} MiB, and this one has {len(content):,} bytes")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its size, which is judged here, or an odd EXIF tag
            image = Image.open(io.BytesIO(content), formats=["JPEG", "PNG"])
            image.draft(None, (WORKING_SIDE, WORKING_SIDE))  # a JPEG is then decoded at a fraction of its size
            if image.width * image.height > MAX_FRAME_POINTS:
                raise ValueError(f"it has more than {MAX_FRAME_POINTS:,} pixels")
            upright = (ImageOps.exif_transpose(image) or image).convert("RGBA")
    except UnidentifiedImageError as error:
        raise InputError("the photo is not a JPEG or PNG file; save a HEIC photo as JPEG first") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"the photo cannot be read: {error}") from error
    upright.thumbnail((WORKING_SIDE, WORKING_SIDE))
    pixels = np.asarray(upright)
    return Photo(pixels[..., :3], pixels[..., 3] >= 128)
