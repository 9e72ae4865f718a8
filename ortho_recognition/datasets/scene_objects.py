"""Real objects with known identities: our own segments of labelled frames, or the views of a dataset."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.category import category_name
from ortho_recognition.core.cloud import MIN_POINTS, ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.layout import scene_of
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.io.rgbd_image import RgbdImage
from ortho_recognition.perception.scene import Scene
from ortho_recognition.perception.segmenter import Segmenter

PIXEL_SLACK = 6  # a marked pixel may have no depth
LEAST_OVERLAP = 0.5  # intersection over union
TABLES = ("instances.csv", "boxes.csv", "objects.csv")
# The ids of YCB-Video's label images, from 1. Its frames come with no table.
YCB_VIDEO = (
    "master_chef_can cracker_box sugar_box tomato_soup_can mustard_bottle tuna_fish_can pudding_box gelatin_box "
    "potted_meat_can banana pitcher_base bleach_cleanser bowl mug power_drill wood_block scissors large_marker "
    "large_clamp extra_large_clamp foam_brick"
)
Row = dict[str, str]


class KnownView(NamedTuple):
    """`instance` names the physical object, and `scene` the frame, file or turntable run.

    `cloud` is None where the segmenter did not find the object.
    """

    cloud: ObjectCloud | None
    category: str
    instance: str
    scene: str


class MarkedFrame(NamedTuple):
    name: str
    rgbd: RgbdImage
    scene: Scene
    views: list[KnownView]


def known_views(
    path: Path,
    segmenter: Segmenter,
    settings: DatasetSettings | None = None,
    table: Path | None = None,
    without_split: str | None = None,
) -> list[KnownView]:
    """From a depth folder with one of TABLES, or with the `table` given, or else from a dataset."""
    if (path / "camera.json").is_file():
        return [view for frame in marked_frames(path, segmenter, table) for view in frame.views]
    dataset = Dataset(path, settings)
    return [
        KnownView(cloud, (item := dataset.items[index]).category, item.object_name, scene_of(item.path))
        for index, clouds in dataset.readable(without_split)
        for cloud in clouds
    ]


def first_objects(views: list[KnownView], count: int) -> tuple[list[KnownView], list[KnownView]]:
    """The views of each category's first `count` objects, in order of name, and then all the others."""
    objects: dict[str, set[str]] = defaultdict(set)
    for view in views:
        objects[view.category].add(view.instance)
    first = {name for names in objects.values() for name in sorted(names)[:count]}
    return [view for view in views if view.instance in first], [view for view in views if view.instance not in first]


def marked_frames(path: Path, segmenter: Segmenter, table: Path | None = None) -> Iterator[MarkedFrame]:
    folder, table = DepthFolder(path), table or next((path / name for name in TABLES if (path / name).is_file()), None)
    if table is None and not path.resolve().name.startswith("ycb_video"):
        raise InputError(f"{path} needs one of {', '.join(TABLES)} to say what its objects are")
    rows = _read_table(table) if table else []
    for name in folder.names:
        rgbd = folder.rgbd(name)
        own = [row for row in rows if row["frame"] == name] if table else _ycb_video_rows(rgbd.labels)
        scene = segmenter.segment(rgbd.frame())
        try:
            labels = [_segment_of(row, scene.labels, rgbd.labels * (rgbd.depth > 0)) for row in own]
        except (KeyError, ValueError, OverflowError) as error:
            columns = "id; u and v; or left, top, right and bottom"
            raise InputError(f"{table} needs numbers in the columns {columns}: {error}") from error
        claims, views = Counter(labels), []
        for number, (row, label) in enumerate(zip(own, labels, strict=True)):
            found = label and claims[label] == 1 and len(scene.objects[label - 1].points) >= MIN_POINTS
            category, instance = category_name(row["category"]), row.get("instance") or f"{path} {name} {number}"
            views.append(KnownView(scene.objects[label - 1] if found else None, category, instance, f"{path} {name}"))
        yield MarkedFrame(name, rgbd, scene, views)


def _read_table(file: Path) -> list[Row]:
    """Clear objects are left out: depth cannot see them."""
    reader = csv.DictReader(file.read_text("utf-8-sig").splitlines(keepends=True), restval="", skipinitialspace=True)
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if not {"frame", "category"} <= set(reader.fieldnames):
        raise InputError(f"{file} needs comma-separated columns, frame and category among them")
    rows = ({key: value.strip() for key, value in row.items() if key} for row in reader)
    return [row for row in rows if any(row.values()) and row.get("clear") != "1"]


def _ycb_video_rows(labels: Array) -> list[Row]:
    names = dict(enumerate(YCB_VIDEO.split(), 1))
    return [{"id": str(i), "category": names[i], "instance": names[i]} for i in np.unique(labels) if i in names]


def _segment_of(row: Row, found: Array, truth: Array) -> int:
    """The label in `found` of the object that a row marks, by a label, a box or a pixel; 0 if there is none."""
    if "id" in row:
        marked = truth == int(row["id"])
        shared = np.bincount(found[marked], minlength=found.max() + 1)
        overlaps = shared / np.maximum(np.bincount(found.ravel()) + marked.sum() - shared, 1)
    elif "left" in row:
        box = np.array([float(row[side]) for side in ("left", "top", "right", "bottom")])
        overlaps = np.array([0, *(_box_overlap(box, found == label) for label in range(1, found.max() + 1))])
    else:
        u, v = round(float(row["u"])), round(float(row["v"]))
        around = found[max(v - PIXEL_SLACK, 0) : v + PIXEL_SLACK + 1, max(u - PIXEL_SLACK, 0) : u + PIXEL_SLACK + 1]
        overlaps = np.bincount(around.ravel(), minlength=1).astype(float)
    overlaps[0] = LEAST_OVERLAP
    return int(overlaps.argmax())


def _box_overlap(box: Array, mask: Array) -> float:
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return 0.0
    own = np.array([columns.min(), rows.min(), columns.max(), rows.max()])
    shared = (np.minimum(box[2:], own[2:]) - np.maximum(box[:2], own[:2])).clip(0).prod()
    return float(shared / max((box[2:] - box[:2]).prod() + (own[2:] - own[:2]).prod() - shared, 1))
