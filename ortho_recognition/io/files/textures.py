"""Turn a mesh's texture into a colour for each face, on faces small enough to show its print."""

import io
from typing import Any

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.mesh import Mesh

SQUARES = 12_000  # into which the longest face edge would cut the surface
MOST_FACES = 200_000
TEXTURE_SIDE = 384  # pixels; any finer print would alias on those faces


class CompanionFiles:
    """Wraps trimesh's resolver of a mesh's materials and textures, whose failures trimesh passes over in silence."""

    def __init__(self, resolver: Any) -> None:
        self._resolver = resolver
        self.unreadable: list[str] = []

    def get(self, name: str) -> bytes:
        from PIL import Image

        try:
            content = self._resolver.get(name)
            if not name.strip().lower().endswith((".mtl", ".bin")):
                Image.open(io.BytesIO(content))  # which reads only the header
        except (OSError, ValueError):
            self.unreadable += [name] * (name not in self.unreadable)
            raise
        return content

    __getitem__ = get


def baked(mesh: Mesh, uv: Array, texture: Array) -> Mesh:
    """`uv` is (V, 2), from the bottom left of the RGB texture, which repeats."""
    longest_allowed = np.linalg.norm(mesh.area_vectors(), axis=1).sum() / 2 / SQUARES
    open_faces, done = np.hstack([mesh.vertices, np.nan_to_num(uv, posinf=0, neginf=0)])[mesh.faces], list[Array]()
    while len(open_faces):
        edges = np.square(np.roll(open_faces[..., :3], -1, axis=1) - open_faces[..., :3]).sum(axis=2)
        split = (edges.max(axis=1) > longest_allowed) & (sum(map(len, done)) + 2 * len(open_faces) < MOST_FACES)
        done.append(open_faces[~split])
        corners = (edges[split].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(open_faces[split], corners[..., None], axis=1).transpose(1, 0, 2)
        open_faces = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
    faces = np.concatenate(done)
    size = np.minimum(texture.shape[1::-1], TEXTURE_SIDE)
    column, row = (faces[..., 3:].mean(axis=1) * [1, -1] % 1 * size).astype(int).clip(max=size - 1).T
    colors = cv2.resize(texture, size.tolist(), interpolation=cv2.INTER_AREA)[row, column]
    return Mesh(faces[..., :3].reshape(-1, 3), np.arange(3 * len(faces)).reshape(-1, 3), colors)
