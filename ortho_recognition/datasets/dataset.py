"""Labelled object clouds from datasets as they are downloaded: ModelNet, Washington RGB-D, or a folder a category."""

import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ortho_recognition.core.arrays import basis_around, yaw_rotation
from ortho_recognition.core.cloud import MAX_POINTS, MIN_POINTS, ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.datasets.layout import (
    WASHINGTON_NAME,
    Item,
    files_under,
    is_companion,
    items_of,
    of_categories,
    read_split_lists,
)
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.io.files.geometry import MESH_SUFFIXES, POINT_SUFFIXES, read_geometry
from ortho_recognition.io.files.photos import PHOTO_SUFFIXES, read_photo
from ortho_recognition.io.files.washington import read_cloud, read_crop
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.partial_views import partial_view

METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "none": 1.0}
LARGEST_OBJECT, SMALLEST_OBJECT = 5.0, 0.005  # metres
LARGEST_LYING = 0.6  # metres; anything larger is furniture, which stays upright
UNITLESS_SIZE = 0.25  # metres at which a mesh without units is shown to the camera


class Dataset:
    """A folder, or one file, whose category is then its name. `skipped` counts the files that gave no object."""

    def __init__(self, path: Path, settings: DatasetSettings | None = None) -> None:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}")
        settings = settings or DatasetSettings()
        self.name, root = path.resolve().name, path if path.is_dir() else path.parent
        files = sorted(files_under(path)) if path.is_dir() else [path]
        listed_splits = read_split_lists(root)
        items = items_of(files, root, listed_splits)
        self.skipped = sum(not is_companion(file) for file in files) - len(items)
        self.items = of_categories(items, settings.categories)
        if not self.items:
            endings = ", ".join(POINT_SUFFIXES + MESH_SUFFIXES + PHOTO_SUFFIXES)
            raise InputError(f"{path} holds no objects: expected files that end in {endings}")
        self._is_modelnet = all(item.split and re.fullmatch(r".+_\d{4}", item.path.stem) for item in self.items)
        in_camera_frame = all(WASHINGTON_NAME.fullmatch(item.path.name.lower()) for item in self.items)
        usual_up = "none" if in_camera_frame else "y" if listed_splits else "z"
        self.settings = replace(
            settings,
            up=usual_up if settings.up == "auto" else settings.up,
            units=("none" if self._is_modelnet else "m") if settings.units == "auto" else settings.units,
        )

    def clouds(self, item: Item) -> list[ObjectCloud]:
        """One cloud or, where views of a mesh are wanted, that many. The same every time."""
        suffix, is_washington = item.path.suffix.lower(), WASHINGTON_NAME.fullmatch(item.path.name.lower())
        if suffix in PHOTO_SUFFIXES:
            clouds = [read_crop(item.path) if is_washington else read_photo(item.path)]
        elif is_washington and (self.settings.up, self.settings.units) == ("none", "m"):
            clouds = [read_cloud(item.path)]
        else:
            clouds = self._from_geometry(item)
        for cloud in clouds:
            try:
                cloud.require_shape()
            except InputError as error:
                raise InputError(f"{item.path}: {error}") from error
        return clouds

    def readable(self, without_split: str | None = None) -> Iterator[tuple[int, list[ObjectCloud]]]:
        """Each item's index and clouds. One that cannot be read is named and counted, unless none can."""
        wanted = [index for index, item in enumerate(self.items) if item.split != without_split]
        problems = []
        for index in tqdm(wanted, f"reading {self.name}", unit="file", disable=None):
            try:
                yield index, self.clouds(self.items[index])
            except (InputError, OSError) as error:
                problems.append(str(error))
        if problems and len(problems) == len(wanted):
            raise InputError(problems[0])
        self.skipped += len(problems)
        for problem in problems:
            print(f"skipped: {problem}", file=sys.stderr)

    def examples(self, without_split: str | None = None) -> Iterator[tuple[str, ObjectCloud]]:
        for index, clouds in self.readable(without_split):
            yield from ((self.items[index].category, cloud) for cloud in clouds)

    def _from_geometry(self, item: Item) -> list[ObjectCloud]:
        rng = np.random.default_rng(zlib.crc32(item.path.name.encode(errors="replace")))
        content, metric = read_geometry(item.path), self.settings.units != "none"
        upright = (
            np.eye(3) if self.settings.up in ("z", "none") else basis_around(np.eye(3)["xy".index(self.settings.up)])
        )
        # ModelNet's objects all face one way, which no real table would arrange.
        to_world = (
            yaw_rotation(rng.uniform(0, 2 * np.pi) * self._is_modelnet) @ upright * METRES_PER[self.settings.units]
        )
        points, colors = (
            content.sample(MAX_POINTS, rng) if isinstance(content, Mesh) else (content.points, content.colors)
        )
        with np.errstate(invalid="ignore"):
            points = points.reshape(-1, 3) @ to_world.T
        up = None if self.settings.up == "none" else (0, 0, 1)
        cloud = ObjectCloud(points, None if colors is None else colors.reshape(-1, 3), up, metric)
        size = float(np.ptp(cloud.points, axis=0).max()) if len(cloud.points) else 1.0
        if metric and not SMALLEST_OBJECT < size < LARGEST_OBJECT:
            raise InputError(
                f"{item.path} would be {size:.3g} m across: name its units with --units (mm, cm, in, m or none)"
            )
        if not isinstance(content, Mesh) or not self.settings.views:
            return [cloud]
        body = Body(
            content.moved(rotation=to_world * (1 if metric else UNITLESS_SIZE / size)).standing(), item.category
        )
        views = [
            partial_view(body, rng, azimuth)
            for azimuth in np.linspace(0, 2 * np.pi, self.settings.views, endpoint=False)
        ]
        if metric and size < LARGEST_LYING and self.settings.resting_views:
            from ortho_recognition.simulation.resting import resting_rotations, spread_directions

            for rotation in resting_rotations(body.mesh, spread_directions(self.settings.resting_views)):
                views.append(partial_view(replace(body, mesh=body.mesh.moved(rotation=rotation).standing()), rng))
        for view in views:
            view.metric = metric
        # A thin object shows nothing from its edge.
        return [view for view in views if len(view.points) >= MIN_POINTS] or views
