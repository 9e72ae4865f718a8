"""Depth and colour out of image messages and image files."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.limits import read_whole, require_frame_size
from ortho_recognition.io.messages.point_records import row_stride

DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
COLOR_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
}
PHOTO_SIDE = 1024
JPEG_SHRINK = 4  # a JPEG decodes at a fraction of its size, so a phone's 50 million pixels cost little
COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def decode_depth(message: Any) -> Array:
    """An Image or CompressedImage as (H, W): uint16 millimetres or float metres."""
    if hasattr(message, "format"):
        return _decompress_depth(message.format, bytes(message.data))
    if message.encoding not in DEPTH_ENCODINGS:
        raise unknown_choice("depth encoding", message.encoding, DEPTH_ENCODINGS)
    return _pixels(message, DEPTH_ENCODINGS[message.encoding], 1)[..., 0]


def decode_color(message: Any) -> Array:
    """An Image or CompressedImage as (H, W, 3) RGB."""
    if hasattr(message, "format"):
        return _decompress(bytes(message.data), "the colour image", color=True)
    if message.encoding not in COLOR_ENCODINGS:
        raise unknown_choice("colour encoding", message.encoding, COLOR_ENCODINGS)
    channels, conversion = COLOR_ENCODINGS[message.encoding]
    pixels = _pixels(message, "u1", channels)
    return pixels if conversion is None or not pixels.size else cv2.cvtColor(pixels, conversion)


def read_image(path: Path, color: bool = False) -> Array:
    """A PNG or JPEG file: as RGB, or with its one channel as stored."""
    return _decompress(read_whole(path), str(path), color)


def decode_photo(data: bytes, name: str) -> Array:
    """A PNG or JPEG as RGBA, turned upright as its EXIF data says, and shrunk to at most PHOTO_SIDE pixels a side."""
    with _opened(data, name) as image:
        require_frame_size(image.width * image.height // (1 if image.format == "PNG" else JPEG_SHRINK**2))
        if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey, not scale them
            grey = np.array(image)
            image = Image.fromarray((grey >> 8 if grey.max() > 255 else grey).astype(np.uint8))
        image.thumbnail((PHOTO_SIDE, PHOTO_SIDE))
        return np.array(ImageOps.exif_transpose(image).convert("RGBA"))


def encode_image(rgb: Array, suffix: str) -> bytes:
    """As the bytes of a '.png' or '.jpg' file."""
    options = [cv2.IMWRITE_JPEG_QUALITY, 80] if suffix == ".jpg" else []
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) if rgb.ndim == 3 else rgb, options)[1].tobytes()


def _pixels(message: Any, kind: str, channels: int) -> Array:
    height, width = message.height, message.width
    require_frame_size(max(height * width, height, width))
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    data, packed = np.frombuffer(message.data, np.uint8), width * channels * stored.itemsize
    if len(data) < height * packed:
        raise InputError(f"the image's data has {len(data):,} bytes, too few for {width}x{height} {message.encoding}")
    if not height * width:
        return np.zeros((height, width, channels), kind)
    strides = (row_stride(message.step, packed, height, len(data)), channels * stored.itemsize, stored.itemsize)
    return np.ascontiguousarray(np.ndarray((height, width, channels), stored, data, 0, strides), kind)


def _decompress_depth(format_name: str, data: bytes) -> Array:
    if "rvl" in format_name:
        raise InputError("RVL-compressed depth is not supported: set the transport's format to png")
    if "compressedDepth" not in format_name:
        return _decompress(data, "the depth image", color=False)
    depth = _decompress(data[COMPRESSED_DEPTH_HEADER.size :], "the depth image", color=False)
    if not format_name.startswith("32FC1"):
        return depth
    # compressed_depth_image_transport stores float depth as a quantised inverse.
    _, scale, offset = COMPRESSED_DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(depth > 0, scale / (depth - offset), 0).astype(np.float32)


def _decompress(data: bytes, name: str, color: bool) -> Array:
    with _opened(data, name) as image:
        require_frame_size(image.width * image.height)
        pixels = np.array(image.convert("RGB") if color else image)
    if not color and pixels.ndim != 2:
        raise InputError(f"{name} has {pixels.shape[2]} channels, but depth and labels have one")
    return pixels


@contextmanager
def _opened(data: bytes, name: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a readable PNG or JPEG") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} is not a readable PNG or JPEG: {error}") from error
