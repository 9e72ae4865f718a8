"""The views that `fusion` is fitted on, by where they come from."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.scene_objects import KnownView, first_objects, known_views
from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.simulation.kinect import Body
from ortho_recognition.simulation.rough_scenes import two_toned
from ortho_recognition.simulation.samples import varied_body
from ortho_recognition.simulation.shapes import SHAPES, generate
from ortho_recognition.simulation.training_views import training_views

MOSD_OBJECTS = Path(__file__).with_name("mosd_learn_objects.csv")  # model-labelled: mOSD itself names no objects
PLAIN_COLORS = ((230, 230, 225), (230, 230, 225), (170, 45, 40), (60, 110, 170))
GENERATED_VIEWS, PLAIN_VIEWS, SCAN_VIEWS, IMPORTED_VIEWS = 6, 4, 28, 6
GENERATED_DROPPED, SCANS_DROPPED = 0.08, 0.3  # crockery mostly stands as it should; packets and tools lie anyhow
PHOTO_OBJECTS = 2  # of each category; the rest are left for testing
CAD_OBJECTS = 150
TWINS = 0.3  # share of generated objects that are barely changed copies of another
# What tells two scans of one kind apart by name: blue_cup and green_cup, stapler_1 and stapler_2.
VARIANT = re.compile(r"^(black|blue|red|green|orange|yellow)_(?=cup|marker)|_\d+$")
# Generated shapes and scans that a person would call by one word.
EVERYDAY_KINDS = {
    "bottle": "bbq_sauce ketchup salad_dressing conditioner shampoo repellent glue correction_fluid",
    "box": "carton milk orange_juice butter cream_cheese macaroni_and_cheese popcorn orion_pie poker soap toothpaste",
    "can": "canister tin alphabet_soup",
}


@dataclass(frozen=True)
class Sources:
    """Folders of textured meshes, of mOSD's learning scenes, of photos, and of CAD models. Each may be left out."""

    scans: Path | None = None
    mosd: Path | None = None
    photos: Path | None = None
    cad: Path | None = None


def fitting_views(sources: Sources, generated: int, rng: Generator) -> dict[str, list[KnownView]]:
    """'imported' holds the scans as `ortho memory import` would teach them."""
    segmenter, bodies = Segmenter(), [body for kind in SHAPES for body in _generated(kind, generated, rng)]
    views = {
        "generated": _rendered(bodies, [str(n) for n in range(len(bodies))], GENERATED_VIEWS, GENERATED_DROPPED, rng)
    }
    plain = [_plain(shape, rng) for shape in SHAPES for _ in range(generated * 2 // 3)]
    views["plain"] = _rendered(plain, [str(n) for n in range(len(plain))], PLAIN_VIEWS, GENERATED_DROPPED, rng)
    if sources.scans:
        items = Dataset(sources.scans).items
        bodies = [Body(_mesh(item.path).standing(), item.category) for item in items]
        views["scans"] = _rendered(bodies, [item.object_name for item in items], SCAN_VIEWS, SCANS_DROPPED, rng)
        settings = DatasetSettings(views=IMPORTED_VIEWS, resting_views=IMPORTED_VIEWS)
        imported = known_views(sources.scans, segmenter, settings)
        views["imported"] = [view._replace(category=_kind(view.category)) for view in imported]
    if sources.mosd:
        views["real"] = [view for view in known_views(sources.mosd, segmenter, table=MOSD_OBJECTS) if view.cloud]
    if sources.photos:
        views["photos"] = first_objects(known_views(sources.photos, segmenter), PHOTO_OBJECTS)[0]
    if sources.cad:
        views["cad"] = first_objects(known_views(sources.cad, segmenter, without_split="test"), CAD_OBJECTS)[0]
    return views


def _kind(name: str) -> str:
    name = VARIANT.sub("", name)
    return next((kind for kind, members in EVERYDAY_KINDS.items() if name in members.split()), name)


def _generated(shape: str, count: int, rng: Generator) -> list[Body]:
    """Twins teach the rule that it cannot be sure between two apples of one sort."""
    bodies = [varied_body(shape, rng)]
    while len(bodies) < count:
        if rng.random() < TWINS:
            mesh = bodies[-1].mesh
            assert mesh.colors is not None
            colors = (mesh.colors + rng.normal(0, rng.uniform(2, 20), 3)).clip(0, 255).astype(np.uint8)
            twin = Mesh(mesh.vertices * rng.normal(1, 0.03, 3), mesh.faces, colors)
            bodies.append(replace(bodies[-1], mesh=twin))
        else:
            body = varied_body(shape, rng)
            bodies.append(two_toned(body, rng) if rng.random() < 0.4 else body)
    return bodies


def _plain(shape: str, rng: Generator) -> Body:
    """A set of crockery is all of one colour, and only shape tells its pieces apart."""
    return Body(generate(shape, rng).painted(PLAIN_COLORS[rng.integers(len(PLAIN_COLORS))]), shape)


def _rendered(bodies: list[Body], names: list[str], views: int, dropped: float, rng: Generator) -> list[KnownView]:
    rendered = enumerate(training_views(bodies, views, dropped, rng))
    return [KnownView(cloud, _kind(bodies[i].category), names[i], str(number)) for number, (i, cloud) in rendered]


def _mesh(file: Path) -> Mesh:
    if not isinstance(content := read_geometry(file), Mesh):
        raise InputError(f"{file} is not a mesh")
    return content
