"""How arrays are laid out in Image and PointCloud2 messages, whether rclpy's or rosbags'."""

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.io.messages.point_records import pack_points

ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "int32": "32SC1", "float32": "32FC1"}
FLOAT32 = 7  # PointField's datatype

Layout = dict[str, int | str]  # a message's fields, by name


def image_layout(pixels: Array) -> tuple[Layout, Array]:
    """An Image's plain fields and its bytes, from uint8 RGB, grey, depth or labels."""
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
    encoding = "rgb8" if pixels.ndim == 3 else ENCODINGS[pixels.dtype.name]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": len(data) // height,
    }, data


def cloud_layout(points: Array, colors: Array | None) -> tuple[Layout, list[Layout], Array]:
    """A PointCloud2's plain fields, its PointFields and its bytes, from (H, W, 3) or (N, 3) points."""
    height, width = points.shape[:2] if points.ndim == 3 else (1, len(points))
    names, data = pack_points(points, colors)
    step = 4 * len(names)
    sizes: Layout = {"height": height, "width": width, "point_step": step, "row_step": step * width}
    fields: list[Layout] = [
        {"name": name, "offset": 4 * i, "datatype": FLOAT32, "count": 1} for i, name in enumerate(names)
    ]
    return sizes | {"is_bigendian": False, "is_dense": False}, fields, data
