"""PCD files. pypcd4 reads the binary bodies; the header is checked here, before it can ask for memory."""

import io
import re
import struct
import warnings
from pathlib import Path

import numpy as np
from pypcd4.pypcd4 import Encoding, MetaData, PointCloud

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.limits import MAX_DATA_BYTES, require_frame_size
from ortho_recognition.io.messages.point_records import pack_points, points_and_colors

KEYS = ("VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS", "DATA")
DATA_LINE = re.compile(rb"^[ \t]*DATA[ \t]+\w+[ \t]*(\r?\n|\Z)", re.MULTILINE)
MAX_VALUES_PER_POINT = 2048
MAX_LZF_RATIO = 100


def read_pcd(path: Path) -> tuple[Array, Array | None]:
    """Points, (H, W, 3) where the file is organised and else (N, 3), and their colours."""
    content = path.read_bytes()
    try:
        metadata, body = _split(content)
        records = _ascii_records(metadata, body) if metadata.data == "ascii" else _binary_records(metadata, body)
    except (ValueError, KeyError, IndexError, TypeError, RuntimeError, OverflowError, struct.error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if len(records) != metadata.points:
        raise InputError(f"{path} has {len(records):,} points, but its header says {metadata.points:,}")
    if metadata.height > 1 and metadata.width > 1 and metadata.height * metadata.width == len(records):
        records = records.reshape(metadata.height, metadata.width)
    return points_and_colors({name: records[name] for name in records.dtype.names or ()})


def _split(content: bytes) -> tuple[MetaData, bytes]:
    end = DATA_LINE.search(content, endpos=65536)
    if end is None:
        raise InputError("it has no PCD header that ends in a DATA line")
    lines = [line.split() for line in content[: end.end()].decode("utf-8-sig", "replace").splitlines()]
    header = {words[0]: words[1:] for words in lines if words and not words[0].startswith("#")}
    for key in header.keys() - KEYS:
        raise unknown_choice("header key", key, KEYS)
    if missing := [key for key in ("FIELDS", "SIZE", "TYPE", "WIDTH") if key not in header]:
        raise InputError(f"its header lacks {', '.join(missing)}")
    header.pop("VERSION", None)
    header.setdefault("COUNT", ["1"] * len(header["FIELDS"]))
    header.setdefault("POINTS", [str(int(header["WIDTH"][0]) * int(header.get("HEIGHT", "1")[0]))])
    metadata = MetaData.parse_header([" ".join([key, *words]) for key, words in header.items()])
    require_frame_size(metadata.points)
    if sum(metadata.count) > MAX_VALUES_PER_POINT:
        raise InputError(f"a point may have {MAX_VALUES_PER_POINT} values, and these have {sum(metadata.count)}")
    return metadata, content[end.end() :]


def _ascii_records(metadata: MetaData, body: bytes) -> Array:
    kind = metadata.build_dtype()
    names = kind.names or ()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about an empty body, which the caller judges
        values = np.loadtxt(io.BytesIO(body), ndmin=2)
    if len(values) and values.shape[1] != len(names):
        raise InputError(f"its rows have {values.shape[1]} values, but its header names {len(names)}")
    records = np.zeros(len(values), kind)
    with np.errstate(all="ignore"):
        for name, column in zip(names, values.T, strict=False):
            # PCL prints a packed colour as an integer, even where the header calls it a float.
            as_integer = name in ("rgb", "rgba") and kind[name] == np.float32 and (column == np.round(column)).all()
            as_integer &= bool(((column >= 0) & (column < 2**32)).all())
            records[name] = column.astype(np.uint32).view(np.float32) if as_integer else column
    return records


def _binary_records(metadata: MetaData, body: bytes) -> Array:
    needed = metadata.points * metadata.build_dtype().itemsize
    if needed > MAX_DATA_BYTES:
        raise InputError(f"its points would take {needed:,} bytes, over the limit of {MAX_DATA_BYTES >> 20:,} MiB")
    if metadata.data == "binary" or not needed:
        whole = len(body) >= needed
    else:
        compressed, expanded = struct.unpack_from("<II", body)
        whole = compressed + 8 <= len(body) and needed == expanded <= MAX_LZF_RATIO * compressed
    if not whole:
        raise InputError(f"it is cut short: its data is too small for {metadata.points:,} points")
    return np.asarray(
        PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(metadata.compose_header().encode() + body))).pc_data
    )


def write_pcd(path: Path, points: Array, colors: Array | None) -> None:
    names, data = pack_points(points, colors)
    rows = data.view("<f4").reshape(-1, len(names))
    PointCloud.from_points(rows, names, [np.float32] * len(names)).save(path, Encoding.BINARY)
