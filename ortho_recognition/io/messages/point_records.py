"""Points and colours out of named fields, as PointCloud2 and PCD both have them."""

from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.limits import require_frame_size

POINT_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
COLOR_FIELDS = ("rgb", "rgba", "r", "g", "b")


def decode_cloud(message: Any) -> tuple[Array, Array | None]:
    """A sensor_msgs/PointCloud2 as (H, W, 3) float32 points and uint8 RGB."""
    height, width, step = message.height, message.width, message.point_step
    require_frame_size(height * width)
    if height * width == 0:
        return np.zeros((0, 0, 3), np.float32), None
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < height * width * step:
        raise InputError(
            f"the cloud's data has {len(data):,} bytes, too few for {width}x{height} points of {step} bytes"
        )
    layout = {}
    for field in message.fields:
        if field.name in ("x", "y", "z", *COLOR_FIELDS):
            if field.datatype not in POINT_FIELD_TYPES:
                raise InputError(f"the cloud's field {field.name!r} has the unknown datatype {field.datatype}")
            kind = np.dtype((">" if message.is_bigendian else "<") + POINT_FIELD_TYPES[field.datatype])
            if field.offset + kind.itemsize > step:
                raise InputError(f"the cloud's field {field.name!r} lies past its point_step of {step} bytes")
            layout[field.name] = (kind, field.offset)
    strides = (row_stride(message.row_step, width * step, height, len(data)), step)
    fields = {name: np.ndarray((height, width), kind, data, offset, strides) for name, (kind, offset) in layout.items()}
    if "z" in fields and _is_byte_swapped(fields["z"].flat[:: height * width // 500 + 1]):
        raise InputError(
            f"the cloud's is_bigendian is {bool(message.is_bigendian)}, but its bytes have the other order"
        )
    return points_and_colors(fields)


def _is_byte_swapped(values: Array) -> bool:
    """Swapped floats have exponents at random."""

    def plausible_share(lengths: Array) -> float:
        with np.errstate(invalid="ignore"):
            hits = np.abs(lengths[np.isfinite(lengths) & (lengths != 0)])
        return float(np.mean((hits > 1e-4) & (hits < 1e5))) if len(hits) > 20 else np.nan

    return values.dtype.kind == "f" and plausible_share(values) < 0.5 and plausible_share(values.byteswap()) > 0.9


def pack_points(points: Array, colors: Array | None) -> tuple[list[str], Array]:
    """The names of consecutive float32 fields, and the bytes that hold them."""
    flat = np.ascontiguousarray(points.reshape(-1, 3), "<f4").view(np.uint8)
    if colors is None:
        return ["x", "y", "z"], flat.ravel()
    return ["x", "y", "z", "rgb"], np.hstack(
        [flat, colors.reshape(-1, 3)[:, ::-1], np.zeros((len(flat), 1), np.uint8)]
    ).ravel()


def row_stride(stated: int, packed: int, rows: int, available: int) -> int:
    """Honour padding that the buffer really holds. Drivers also state 0, a stale value, or the whole buffer's size."""
    return stated if stated > packed and (rows - 1) * stated + packed <= available else packed


def points_and_colors(fields: dict[str, Array]) -> tuple[Array, Array | None]:
    if missing := [name for name in "xyz" if name not in fields]:
        raise InputError(f"the cloud has no field {', '.join(missing)}")
    points = np.empty((*fields["x"].shape, 3), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for axis, name in enumerate("xyz"):
            points[..., axis] = fields[name]
        return points, _colors(fields)


def _colors(fields: dict[str, Array]) -> Array | None:
    packed = fields.get("rgb", fields.get("rgba"))
    if packed is not None and packed.itemsize == 4:
        # Through an integer view: as a float, a colour may read as NaN and be altered by a copy.
        words = packed.view(packed.dtype.str[0] + "u4").astype("<u4", order="C")
        channels = words.view(np.uint8).reshape(*words.shape, 4)
        return np.stack([channels[..., 2], channels[..., 1], channels[..., 0]], axis=-1)
    if not all(name in fields for name in "rgb"):
        return None
    colors = np.stack([fields[name] for name in "rgb"], axis=-1)
    if colors.dtype.kind == "f":
        colors = np.nan_to_num(colors)
        colors = np.round(colors * (255 if colors.max(initial=0) <= 1 else 1))
    return colors.clip(0, np.iinfo(np.int8).max if colors.dtype == np.int8 else 255).astype(np.uint8)
