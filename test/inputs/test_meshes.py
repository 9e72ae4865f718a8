"""Meshes' colours, and the ways in which they rest."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ortho_recognition.core.mesh import cuboid
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.simulation.resting import resting_rotations, spread_directions
from ortho_recognition.simulation.shapes import generate

SIDE = st.floats(0.02, 0.3)


def test_a_plain_coloured_glb_keeps_its_colour(tmp_path):
    can = trimesh.creation.cylinder(0.04, 0.12)
    can.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=[255, 0, 55])
    )
    can.export(tmp_path / "can.glb")
    assert np.unique(read_geometry(tmp_path / "can.glb").colors, axis=0).tolist() == [[255, 0, 126]]


@pytest.mark.parametrize("suffix", ["glb", "obj"])
def test_a_print_on_two_large_faces_is_kept(suffix, tmp_path):
    texture = np.zeros((64, 64, 3), np.uint8)
    texture[:16, :32] = 200, 30, 30
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    sheet = trimesh.Trimesh(np.column_stack([corners, np.zeros(4)]), [[0, 1, 2], [0, 2, 3]])
    sheet.visual = trimesh.visual.TextureVisuals(corners, image=Image.fromarray(texture))
    sheet.export(file := tmp_path / f"sheet.{suffix}")
    mesh = read_geometry(file)
    across, upwards = mesh.vertices[mesh.faces].mean(axis=1)[:, [0, 2 if suffix == "glb" else 1]].T
    assert np.mean((mesh.colors[:, 0] > 100) == ((across < 0.5) & (upwards > 0.75))) > 0.99
    assert np.linalg.norm(mesh.area_vectors(), axis=1).sum() / 2 == pytest.approx(1)


@given(SIDE, SIDE, SIDE)
def test_a_box_rests_on_a_face_and_most_often_on_its_largest(length, width, height):
    box, sides = cuboid(length, width, height), np.array([length, width, height])
    heights = np.array([np.ptp(box.vertices @ turn[2]) for turn in resting_rotations(box, spread_directions(60))])
    assert np.abs(heights[:, None] - sides).min(axis=1).max() < 1e-5 and np.mean(heights < sides.min() + 1e-5) > 0.25


def test_a_bottle_mostly_lies_and_never_stands_on_its_shoulder():
    bottle = generate("bottle", np.random.default_rng(0))
    tilts = np.abs([turn[2, 2] for turn in resting_rotations(bottle, spread_directions(60))])
    assert np.mean(tilts < 0.02) > 0.7 and ((tilts < 0.3) | (tilts > 0.999)).all()
