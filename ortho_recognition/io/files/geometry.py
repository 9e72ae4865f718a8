"""Point clouds and meshes from files."""

import codecs
import io
import json
import logging
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ortho_recognition.core.arrays import Array, as_floats
from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.limits import require_file_size, require_frame_size
from ortho_recognition.core.mesh import Mesh, joined
from ortho_recognition.io.files.pcd import read_pcd
from ortho_recognition.io.files.textures import CompanionFiles, baked

POINT_SUFFIXES = (".pcd", ".npy", ".xyz", ".txt")
MESH_SUFFIXES = (".ply", ".off", ".stl", ".obj", ".glb")
UNPAINTED = (180, 180, 180)
TRIMESH_GREYS = ([102, 102, 102], [100, 100, 100])  # of a material that has no colour
GAMMA = 2.2  # glTF gives a plain colour in linear light
PLY_COLOR = re.compile(rb"(property\s+\w+\s+)(?:diffuse_)?([rgb])(?:ed|reen|lue)?(?=\s)")
PLY_COLOR_NAMES = {b"r": b"red", b"g": b"green", b"b": b"blue"}  # the only ones that trimesh knows
STL_HEADER, STL_FACE = 84, 50  # bytes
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
    require_file_size(path)
    if not path.stat().st_size:
        raise InputError(f"cannot read {path}: it is empty")
    if suffix == ".pcd":
        return Points(*read_pcd(path))
    try:
        return _read_table(path) if suffix in POINT_SUFFIXES else _read_with_trimesh(path)
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except MemoryError as error:
        raise InputError(f"cannot read {path}: this machine has too little free memory for it") from error
    except Exception as error:  # trimesh lets through whatever its parsers hit
        raise InputError(f"cannot read {path}: it is not valid {suffix[1:].upper()} ({error!r})") from error


def _read_table(path: Path) -> Points:
    if path.suffix.lower() == ".npy":
        # Mapped, so that a header that claims too much allocates nothing.
        table = np.load(path, mmap_mode="r", allow_pickle=False)
    else:
        table = np.loadtxt(path.read_text("utf-8-sig").replace(",", " ").splitlines(), comments=("#", "//"), ndmin=2)
    if table.ndim not in (2, 3) or table.shape[-1] < 3:
        raise InputError(f"expected rows that start with x, y and z, not an array of shape {table.shape}")
    require_frame_size(table[..., 0].size)
    return Points(as_floats(np.array(table[..., :3]), "points"))


def _read_with_trimesh(path: Path) -> Points | Mesh:
    import trimesh
    from PIL import EpsImagePlugin

    EpsImagePlugin.gs_binary = False  # Pillow would hand a mesh's PostScript texture to Ghostscript, which runs it
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    kind, content = path.suffix.lower()[1:], path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    if kind == "stl":
        content = _binary_stl(path.read_bytes()) or content
    elif kind == "ply":
        header, end, body = content.partition(b"end_header")
        if not re.search(rb"\sred\s", header):
            content = PLY_COLOR.sub(lambda found: found[1] + PLY_COLOR_NAMES[found[2]], header) + end + body
    vertices, faces = _declared_counts(kind, content)
    require_frame_size(vertices)
    resolver: Any = CompanionFiles(trimesh.resolvers.FilePathResolver(str(path)))
    parts: list[Any] = trimesh.load_scene(io.BytesIO(content), kind, resolver, process=False).dump()
    meshes = [part for part in parts if len(getattr(part, "faces", ()))]
    if sum(len(part.vertices) for part in parts) < max(vertices, 1) or sum(len(mesh.faces) for mesh in meshes) < faces:
        raise InputError("it is cut short, or has no vertices")
    if not meshes:
        colors = np.asarray(getattr(parts[0], "colors", ()))
        return Points(np.array(parts[0].vertices), colors[:, :3].astype(np.uint8) if len(colors) else None)
    for part in meshes:
        if not np.isfinite(part.vertices).all() or not 0 <= part.faces.min() <= part.faces.max() < len(part.vertices):
            raise InputError("its faces name vertices that are missing or not finite")
    if not sum(part.area for part in meshes) > 0:
        raise InputError("its faces have no area")
    for name in resolver.unreadable:
        print(f"warning: {path} loses colours, since its {name!r} is missing or cannot be read", file=sys.stderr)
    colored = [_colored(part) for part in meshes]
    if any(part.colors is not None for part in colored):
        colored = [part if part.colors is not None else part.painted(UNPAINTED) for part in colored]
    mesh = joined(*colored)
    return mesh.moved(rotation=GLTF_TO_Z_UP) if kind == "glb" else mesh


def _binary_stl(content: bytes) -> bytes:
    """Without any spare bytes at its end. Nothing for text, whose letters would count far more faces than fit."""
    size = STL_HEADER + STL_FACE * int.from_bytes(content[STL_HEADER - 4 : STL_HEADER], "little")
    return content[:size] if size <= len(content) else b""


def _colored(part: Any) -> Mesh:
    """One of trimesh's meshes, in the colours of its texture, its material, or its faces or vertices."""
    mesh, visual = Mesh(np.array(part.vertices), np.array(part.faces)), part.visual
    if visual.kind != "texture":
        return replace(mesh, colors=np.array(visual.face_colors[:, :3])) if visual.defined else mesh
    image = getattr(visual.material, "baseColorTexture", None) or getattr(visual.material, "image", None)
    # trimesh stands in a 2x2 grey picture for one that is missing.
    if image is not None and image.size != (2, 2) and visual.uv is not None:
        require_frame_size(image.width * image.height)
        return baked(mesh, np.array(visual.uv), np.array(image.convert("RGB")))
    if (linear := getattr(visual.material, "baseColorFactor", None)) is not None:
        return mesh.painted(255 * (linear[:3] / 255) ** (1 / GAMMA))
    return mesh if (color := visual.material.main_color[:3]).tolist() in TRIMESH_GREYS else mesh.painted(color)


def _declared_counts(kind: str, content: bytes) -> tuple[int, int]:
    """The vertices and faces that a header promises. trimesh would allocate for them, and miss their absence."""
    head = content[:65536]
    if kind == "ply":
        counts = dict(re.findall(rb"element\s+(vertex|face)\s+(\d+)", head))
        if b"vertex" not in counts:
            raise InputError("its header has no 'element vertex' line")
        return int(counts[b"vertex"]), int(counts.get(b"face", 0))
    if kind == "off" and (found := re.search(rb"OFF\s*(\d+)\s+(\d+)", re.sub(rb"#.*", b"", head))):
        return int(found[1]), int(found[2])
    if kind == "glb":
        # An accessor without a buffer stands for that many zeros.
        accessors = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")]).get("accessors", [])
        require_frame_size(sum(accessor["count"] for accessor in accessors if "bufferView" not in accessor))
    return 0, 0
