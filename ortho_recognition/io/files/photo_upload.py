"""A photo that was sent as the bytes of a JPEG or PNG file."""

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import MAX_PHOTO_BYTES
from ortho_recognition.core.photo import Photo
from ortho_recognition.io.messages.images import decode_photo


def uploaded_photo(content: bytes) -> Photo:
    """Where a PNG is transparent, that is taken for the background."""
    if len(content) > MAX_PHOTO_BYTES:
        raise InputError(f"a photo may have {MAX_PHOTO_BYTES >> 20} MiB, and this one has {len(content):,} bytes")
    pixels = decode_photo(content, "the photo")
    return Photo(pixels[..., :3], pixels[..., 3] > 127)
