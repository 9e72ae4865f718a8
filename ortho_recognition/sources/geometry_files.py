"""Point clouds and meshes from files."""

import codecs
import io
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ortho_recognition.arrays import Array, as_floats
from ortho_recognition.errors import InputError, unknown_choice
from ortho_recognition.perception.frame import require_frame_size
from ortho_recognition.simulation.mesh import Mesh
from ortho_recognition.sources.pcd import read_pcd

POINT_SUFFIXES = (".pcd", ".npy", ".xyz", ".txt")
MESH_SUFFIXES = (".ply", ".off", ".stl", ".obj", ".glb")
MAX_FILE_BYTES = 1 << 30
GLTF_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Points:
    """(N, 3) or (H, W, 3) points, and uint8 RGB in the same shape."""

    points: Array
    colors: Array | None = None


def read_geometry(path: Path) -> Points | Mesh:
    """A mesh where the file has faces. Nothing is unpickled."""
    suffix = path.suffix.lower()
    if suffix not in POINT_SUFFIXES + MESH_SUFFIXES:
        raise unknown_choice(f"type of file for {path}:", suffix, POINT_SUFFIXES + MESH_SUFFIXES)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB for one file")
    if suffix == ".pcd":
        return Points(*read_pcd(path))
    try:
        return _read_table(path) if suffix in POINT_SUFFIXES else _read_with_trimesh(path)
    except Exception as error:  # trimesh lets through whatever its parsers hit
        raise InputError(f"cannot read {path}: {error or type(error).__name__}") from error


def _read_table(path: Path) -> Points:
    if path.suffix.lower() == ".npy":
        # Mapped, so that a header that claims too much allocates nothing.
        table = np.load(path, mmap_mode="r", allow_pickle=False)
    else:
        table = np.loadtxt(path.read_text("utf-8-sig").replace(",", " ").splitlines(), ndmin=2)
    if table.ndim not in (2, 3) or table.shape[-1] < 3:
        raise InputError(f"expected rows that start with x, y and z, not an array of shape {table.shape}")
    require_frame_size(table[..., 0].size)
    return Points(as_floats(np.array(table[..., :3]), "points"))


def _read_with_trimesh(path: Path) -> Points | Mesh:
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    kind, content = path.suffix.lower()[1:], path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    if kind == "stl" and not content.startswith(b"solid"):
        content = path.read_bytes()  # the header of a binary STL may start with any bytes
    declared = 0
    if kind == "ply" and (vertices := re.search(rb"element\s+vertex\s+(\d+)", content[:65536])):
        require_frame_size(declared := int(vertices[1]))
    elif kind == "ply":
        raise InputError("its header has no 'element vertex' line")
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    parts: list[Any] = trimesh.load_scene(io.BytesIO(content), kind, resolver, process=False).dump()
    if sum(len(part.vertices) for part in parts) < max(declared, 1):
        raise InputError("it is cut short, or has no vertices")
    meshes = [part for part in parts if len(getattr(part, "faces", ()))]
    if not meshes:
        colors = np.asarray(getattr(parts[0], "colors", ()))
        return Points(np.array(parts[0].vertices), colors[:, :3].astype(np.uint8) if len(colors) else None)
    for mesh in meshes:
        if mesh.visual.kind == "texture":
            mesh.visual = mesh.visual.to_color()
    whole: Any = trimesh.util.concatenate(meshes)
    if not np.isfinite(whole.vertices).all() or not 0 <= whole.faces.min() <= whole.faces.max() < len(whole.vertices):
        raise InputError("its faces name vertices that are missing or not finite")
    if not whole.area > 0:
        raise InputError("its faces have no area")
    face_colors = np.array(whole.visual.face_colors[:, :3]) if whole.visual.defined else None
    mesh = Mesh(np.array(whole.vertices), np.array(whole.faces), face_colors)
    return mesh.moved(rotation=GLTF_TO_Z_UP) if kind == "glb" else mesh
