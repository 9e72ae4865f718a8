"""One object as it was shown: what perception hands to recognition, and what a lesson stores."""

import hashlib
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, as_colors, as_floats, as_vector, largest_coordinates, unit
from ortho_recognition.core.crop_storage import pack_crop, unpack_crop
from ortho_recognition.core.errors import InputError

MAX_POINTS = 2048
MIN_POINTS = 20
TOO_FEW_POINTS = "too few points: glass and black surfaces return hardly any depth"
CROP_SIDE = 224  # the most that our own crops have
MAX_CROP_SIDE = 256
PACKED_ORDER = ("points", "colors", "up", "origin", "crop", "mask", "crop_jpeg", "mask_png")
MAX_COORDINATE = 1e9
IMPLAUSIBLE_SIZE = 25.0  # metres


class ObjectCloud:
    """The points of one object, in any one frame.

    Misses (NaN, infinite or all zero) are dropped, and at most MAX_POINTS points are kept.

    Args:
        points: (N, 3), metres.
        colors: (N, 3) uint8 RGB.
        up: The direction against gravity, in the points' frame.
        metric: False where the size means nothing, as in CAD datasets.
        origin: The sensor's position, in the points' frame.
        crop: An upright RGB picture of the object, at most MAX_CROP_SIDE pixels a side.
        mask: True on the object's pixels of `crop`.
        uuid: Names the physical object, so that a correction finds its earlier lessons.
    """

    def __init__(
        self,
        points: ArrayLike,
        colors: ArrayLike | None = None,
        up: ArrayLike | None = None,
        metric: bool = True,
        *,
        origin: ArrayLike | None = None,
        crop: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        uuid: str | None = None,
    ) -> None:
        given = as_floats(points, "points")
        if given.ndim != 2 or given.shape[1] != 3:
            raise InputError(f"an object's points must have shape (N, 3), not {given.shape}")
        kept = _kept_rows(given)
        self.points: Array = given[kept]
        self.colors = None if colors is None else as_colors(colors, (len(given),))[kept]
        self.up = None if up is None else _direction(up)
        self.metric = bool(metric)
        self.origin = None if origin is None else as_vector(origin, "origin")
        self.crop: Array | None = None
        self.mask: Array | None = None
        if crop is not None:
            self.crop, self.mask = _checked_crop(crop, mask)
        self.uuid = uuid or None

    def arrays(self) -> dict[str, Array]:
        """The array arguments that this cloud has, by name."""
        names = ("points", "colors", "up", "origin", "crop", "mask")
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    @property
    def is_photo(self) -> bool:
        """Whether it is known by its picture alone."""
        return not len(self.points) and self.mask is not None and bool(self.mask.any())

    @cached_property
    def packed(self) -> dict[str, Array]:
        """What a lesson stores: `arrays`, with a large crop compressed."""
        arrays = {name: value for name, value in self.arrays().items() if name not in ("crop", "mask")}
        return arrays if self.crop is None or self.mask is None else arrays | pack_crop(self.crop, self.mask)

    @staticmethod
    def unpacked(packed: dict[str, Array], metric: bool, uuid: str | None = None) -> "ObjectCloud":
        """The view that was `packed`, with the same digest."""
        arrays = dict(packed)
        if "crop_jpeg" in arrays:
            arrays["crop"], arrays["mask"] = unpack_crop(arrays.pop("crop_jpeg"), arrays.pop("mask_png"))
        cloud = ObjectCloud(**arrays, metric=metric, uuid=uuid)
        cloud.packed = {name: packed[name] for name in PACKED_ORDER if name in packed}
        return cloud

    def as_stored(self) -> "ObjectCloud":
        """The view as a memory would give it back. Encoding this gives the same features before and after storing."""
        return self.unpacked(self.packed, self.metric, self.uuid) if "crop_jpeg" in self.packed else self

    @cached_property
    def digest(self) -> bytes:
        """Equal for equal content, whatever the uuid."""
        content = hashlib.sha256(bytes([self.metric]))
        for name, value in self.packed.items():
            content.update(f"{name}{value.shape}".encode())
            content.update(value.tobytes())
        return content.digest()[:16]

    def require_shape(self) -> None:
        """Refuse a cloud that is too thin to tell a shape from, or plainly not in metres. A photo passes."""
        if self.is_photo:
            return
        if len(self.points) < MIN_POINTS:
            raise InputError(f"{TOO_FEW_POINTS}. The object has {len(self.points)}, and needs {MIN_POINTS}")
        if not (extent := float(np.abs(self.points - self.points[0]).max())):
            raise InputError("the object has no extent: all of its points are the same")
        if self.metric and extent > IMPLAUSIBLE_SIZE:
            raise InputError(f"the object is over {extent:.0f} m across: give metres, not millimetres, or metric=False")

    def __repr__(self) -> str:
        return f"ObjectCloud({len(self.points)} points, with {', '.join(self.arrays())})"


def _kept_rows(points: Array) -> Array:
    sizes = largest_coordinates(points)
    rows = np.flatnonzero((sizes > 0) & (sizes < MAX_COORDINATE))
    if len(rows) > MAX_POINTS:
        # Not a stride, which would alias with image rows and leave stripes.
        rows = rows[np.sort(np.random.default_rng(0).choice(len(rows), MAX_POINTS, replace=False))]
    return rows


def _direction(values: ArrayLike) -> Array:
    vector = as_vector(values, "up")
    length = float(np.linalg.norm(vector.astype(float)))
    if length < 1e-6:
        raise InputError("up must not be the zero vector; leave it out where it is not known")
    # Scaling a unit vector again could change its last bit, and with it the digest of a stored cloud.
    return vector if abs(length - 1) < 1e-5 else unit(vector.astype(float)).astype(np.float32)


def _checked_crop(crop: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array]:
    shape = np.shape(crop)[:2]
    if len(shape) < 2 or not 0 < min(shape) <= max(shape) <= MAX_CROP_SIDE:
        raise InputError(f"a crop must be an image of 1 to {MAX_CROP_SIDE} pixels a side, not {np.shape(crop)}")
    selected = np.ones(shape, bool) if mask is None else np.asarray(mask) != 0
    if selected.shape != shape:
        raise InputError(f"the mask has shape {selected.shape}, but its crop has {shape}")
    return as_colors(crop, shape), selected
