"""Household objects with random proportions. Each stands on z = 0; round ones have z as their axis."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ortho_recognition.core.arrays import Array, yaw_rotation
from ortho_recognition.core.errors import unknown_choice
from ortho_recognition.core.mesh import Mesh, cuboid, joined, lathe, tube

WALL = 0.003
LEAF_GREEN = (50, 130, 50)


def generate(category: str, rng: Generator, color: tuple[int, int, int] | None = None) -> Mesh:
    """A new object of a category in SHAPES, in the given colour or a random one."""
    if category not in SHAPES:
        raise unknown_choice("shape", category, SHAPES)
    mesh = SHAPES[category](rng)
    return mesh if mesh.colors is not None else mesh.painted(random_color(rng) if color is None else color)


def random_color(rng: Generator) -> Array:
    grey = rng.uniform(40, 235)
    return (grey + (rng.uniform(15, 245, 3) - grey) * min(rng.uniform(0, 1.6), 1)).astype(np.uint8)


def _solid(outline: list[tuple[float, float]]) -> Mesh:
    return lathe([(0, outline[0][1]), *outline, (0, outline[-1][1])])


def _vessel(outline: list[tuple[float, float]]) -> Mesh:
    inside = [(radius - WALL, max(z, 2 * WALL)) for radius, z in reversed(outline)]
    return lathe([(0, 0), *outline, *inside, (0, 2 * WALL)])


def _handle(radius: float, height: float, overhang: float) -> Mesh:
    arc = np.linspace(-np.pi / 2, np.pi / 2, 9)
    return tube(
        np.stack([radius - WALL + overhang * np.cos(arc), 0 * arc, height * (0.52 + 0.3 * np.sin(arc))], 1), 0.006
    )


def _bottle(rng: Generator) -> Mesh:
    radius, height, neck = rng.uniform(0.028, 0.036), rng.uniform(0.21, 0.27), rng.uniform(0.011, 0.015)
    shoulder = rng.uniform(0.58, 0.7) * height
    taper = np.linspace(0, 1, 6)
    length = rng.uniform(0.12, 0.22) * height
    curve = [(neck + (radius - neck) * (1 + np.cos(np.pi * t)) / 2, shoulder + length * t) for t in taper]
    return _solid([(radius, 0), *curve, (neck, height)])


def _cup(rng: Generator) -> Mesh:
    rim = rng.uniform(0.038, 0.048)
    return _vessel([(rim * rng.uniform(0.65, 0.88), 0), (rim, rng.uniform(0.08, 0.115))])


def _mug(rng: Generator) -> Mesh:
    radius, height = rng.uniform(0.037, 0.048), rng.uniform(0.08, 0.11)
    body = _vessel([(radius * rng.uniform(0.85, 1), 0), (radius, 0.2 * height), (radius, height)])
    return joined(body, _handle(radius, height, rng.uniform(0.026, 0.038)))


def _bowl(rng: Generator) -> Mesh:
    rim, height, belly = rng.uniform(0.06, 0.1), rng.uniform(0.05, 0.085), rng.uniform(0.4, 1.1)
    foot = rim * rng.uniform(0.35, 0.55)
    return _vessel([(foot + (rim - foot) * t**belly, height * t) for t in np.linspace(0, 1, 8)])


def _plate(rng: Generator) -> Mesh:
    rim = rng.uniform(0.09, 0.125)
    return _vessel([(0.6 * rim, 0), (0.75 * rim, 0.014), (rim, rng.uniform(0.022, 0.032))])


def _can(rng: Generator) -> Mesh:
    radius, height = rng.uniform(0.028, 0.035), rng.uniform(0.105, 0.15)
    return _solid([(0.85 * radius, 0), (radius, 0.008), (radius, height - 0.012), (0.82 * radius, height)])


def _cylinder(radius: float, height: float) -> Mesh:
    return _solid([(radius, 0), (radius, height)])


def _jar(rng: Generator) -> Mesh:
    radius, height, lid = rng.uniform(0.04, 0.055), rng.uniform(0.1, 0.16), rng.uniform(0.65, 0.85)
    return _solid([(radius, 0), (radius, 0.75 * height), (lid * radius, 0.86 * height), (lid * radius, height)])


def _ball(radius: float, squash: float = 1.0) -> Mesh:
    return lathe([(radius * np.sin(t), squash * radius * (1 - np.cos(t))) for t in np.linspace(0, np.pi, 13)])


def _vase(rng: Generator) -> Mesh:
    """With flowers in it."""
    belly, neck, height = rng.uniform(0.045, 0.062), rng.uniform(0.02, 0.03), rng.uniform(0.13, 0.18)
    radii = [0.6 * belly, 0.9 * belly, belly, 0.9 * belly, (belly + neck) / 2, neck, 1.3 * neck]
    parts = [_vessel(list(zip(radii, np.linspace(0, height, 7), strict=True))).painted(random_color(rng))]
    petals = random_color(rng)
    for angle in np.linspace(0, 2 * np.pi, rng.integers(4, 7), endpoint=False) + rng.uniform(0, 6):
        tip = yaw_rotation(angle) @ [rng.uniform(0.02, 0.05), 0, height + rng.uniform(0.04, 0.09)]
        parts.append(tube(np.linspace([0, 0, 0.7 * height], tip, 3), 0.004).painted(LEAF_GREEN))
        parts.append(_ball(rng.uniform(0.018, 0.026), 0.7).moved(tip - [0, 0, 0.012]).painted(petals))
    return joined(*parts)


def _pan(rng: Generator) -> Mesh:
    radius, height = rng.uniform(0.07, 0.1), rng.uniform(0.04, 0.09)
    grip = np.linspace([radius - WALL, 0, 0.8 * height], [radius + rng.uniform(0.09, 0.14), 0, height + 0.01], 3)
    return joined(_vessel([(0.9 * radius, 0), (radius, height)]), tube(grip, 0.01))


def _teapot(rng: Generator) -> Mesh:
    radius = rng.uniform(0.055, 0.075)
    spout = np.linspace([-0.8 * radius, 0, 0.6 * radius], [-1.6 * radius, 0, 1.5 * radius], 3)
    knob = _ball(0.012).moved([0, 0, 1.65 * radius])
    return joined(
        _ball(radius, 0.85), tube(spout, [0.015, 0.011, 0.007]), _handle(0.85 * radius, 1.7 * radius, 0.04), knob
    )


def _goblet(rng: Generator) -> Mesh:
    stem, radius = rng.uniform(0.05, 0.08), rng.uniform(0.033, 0.045)
    top = _vessel([(0.008, 0), (0.75 * radius, 0.015), (radius, 0.04), (0.9 * radius, rng.uniform(0.07, 0.1))])
    return joined(_solid([(0.8 * radius, 0), (0.007, 0.012), (0.007, stem)]), top.moved([0, 0, stem]))


def _banana(rng: Generator) -> Mesh:
    arc, bend = np.linspace(-1, 1, 9), rng.uniform(0.02, 0.05)
    path = np.stack([arc * rng.uniform(0.075, 0.1), bend * arc**2, 0 * arc], axis=1)
    return tube(path, rng.uniform(0.016, 0.02) * np.sqrt(1.15 - arc**2)).standing()


def _hammer(rng: Generator) -> Mesh:
    length = rng.uniform(0.1, 0.15)
    grip = tube(np.linspace([-length, 0, 0.015], [length, 0, 0.015], 3), rng.uniform(0.011, 0.015))
    return joined(grip, cuboid(0.03, rng.uniform(0.08, 0.12), 0.03).moved([length, 0, 0]))


def _hat(rng: Generator) -> Mesh:
    radius, height, brim = rng.uniform(0.07, 0.09), rng.uniform(0.07, 0.11), rng.uniform(0.55, 0.8)
    crown = _solid([(radius * np.cos(t), height * np.sin(t)) for t in np.linspace(0, 1.45, 7)])
    return joined(
        crown, _solid([(0.9 * radius, 0), (0.6 * radius, rng.uniform(0.015, 0.035))]).moved([brim * radius, 0, 0])
    )


SHAPES: dict[str, Callable[[Generator], Mesh]] = {
    "bottle": _bottle,
    "cup": _cup,
    "mug": _mug,
    "bowl": _bowl,
    "plate": _plate,
    "can": _can,
    "jar": _jar,
    "vase": _vase,
    "pan": _pan,
    "teapot": _teapot,
    "goblet": _goblet,
    "banana": _banana,
    "hammer": _hammer,
    "hat": _hat,
    "ball": lambda rng: _ball(rng.uniform(0.03, 0.055), rng.uniform(0.9, 1.05)),
    "cone": lambda rng: _solid([(rng.uniform(0.04, 0.065), 0), (0.005, rng.uniform(0.1, 0.18))]),
    "tin": lambda rng: _cylinder(rng.uniform(0.06, 0.11), rng.uniform(0.04, 0.09)),
    "canister": lambda rng: _cylinder(rng.uniform(0.035, 0.05), rng.uniform(0.18, 0.26)),
    "box": lambda rng: cuboid(rng.uniform(0.12, 0.22), rng.uniform(0.04, 0.08), rng.uniform(0.18, 0.3)),
    "carton": lambda rng: cuboid(rng.uniform(0.06, 0.11), rng.uniform(0.04, 0.08), rng.uniform(0.08, 0.2)),
    "book": lambda rng: cuboid(rng.uniform(0.17, 0.26), rng.uniform(0.11, 0.19), rng.uniform(0.02, 0.05)),
}
