"""The ways in which a mesh can rest on a table."""

import numpy as np
from scipy.spatial import ConvexHull

from ortho_recognition.core.arrays import Array, basis_around
from ortho_recognition.core.mesh import Mesh

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def spread_directions(count: int) -> Array:
    """(count, 3) unit vectors, evenly over the sphere."""
    heights, angles = 1 - (2 * np.arange(count) + 1) / count, GOLDEN_ANGLE * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


def resting_rotations(mesh: Mesh, downs: Array) -> list[Array]:
    """For each direction of the mesh that points down at first, the rotation in which it comes to rest.

    It tips onto whichever face of its convex hull lies under its centre of mass, until that is the face it stands on.
    The mass is taken to lie in the surface, since scans are seldom closed.
    """
    areas = np.linalg.norm(mesh.area_vectors(), axis=1)
    centre = areas @ mesh.vertices[mesh.faces].mean(axis=1) / areas.sum()
    # Joggled, so that a flat sheet has a hull too.
    planes = ConvexHull(mesh.vertices[:: len(mesh.vertices) // 20_000 + 1] - centre, qhull_options="QJ").equations
    normals, heights = planes[:, :3], np.maximum(-planes[:, 3], 1e-12)
    rotations = []
    for down in downs:
        visited: set[int] = set()
        while (face := int((normals @ down / heights).argmax())) not in visited:
            visited.add(face)
            down = normals[face]
        rotations.append(basis_around(-down))
    return rotations
