import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from ortho_recognition import ObjectCloud, OrthoError
from ortho_recognition.core.arrays import basis_around, quaternion_of, rotation_of, yaw_rotation
from ortho_recognition.core.cloud import MAX_POINTS
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.recognition.encoders.shape import describe_shape, surface_of, symmetries
from ortho_recognition.recognition.views.object_frame import align
from ortho_recognition.recognition.views.projection import three_views
from ortho_recognition.simulation.shapes import SHAPES, generate

seeds = st.integers(0, 2**32 - 1)


def surface(kind, seed, count=1000):
    rng = np.random.default_rng(seed)
    return generate(kind, rng).sample(count, rng)[0]


@given(seeds)
def test_quaternions_agree_with_scipy(seed):
    rotation = Rotation.random(random_state=seed)
    assert np.allclose(rotation_of(rotation.as_quat()), rotation.as_matrix())
    assert np.allclose(rotation_of(np.array(quaternion_of(rotation.as_matrix()))), rotation.as_matrix())


@given(seeds)
def test_a_basis_is_proper_and_ends_in_up(seed):
    up = Rotation.random(random_state=seed).as_matrix()[0]
    basis = basis_around(up)
    assert np.allclose(basis @ basis.T, np.eye(3)) and np.linalg.det(basis) > 0 and np.allclose(basis[2], up)


@given(st.sampled_from(list(SHAPES)), seeds, st.booleans())
def test_the_object_frame_is_proper_and_holds_every_point(kind, seed, has_up):
    turn = Rotation.random(random_state=seed).as_matrix()
    aligned = align(ObjectCloud(surface(kind, seed) @ turn.T, up=turn[:, 2] if has_up else None))
    assert np.linalg.det(aligned.rotation) == pytest.approx(1, abs=1e-4)
    assert np.abs(aligned.points).max() == pytest.approx(1, abs=1e-5)
    assert not has_up or np.allclose(aligned.rotation[2], turn[:, 2], atol=1e-5)


@given(seeds, st.floats(0.1, 10), st.booleans())
def test_views_ignore_pose_and_scale(seed, scale, has_up):
    points, turn = surface("teapot", 0) * [1, 0.6, 1], Rotation.random(random_state=seed).as_matrix()
    still = three_views(ObjectCloud(points, up=(0, 0, 1) if has_up else None), 64)
    moved = three_views(ObjectCloud(scale * points @ turn.T + 1, up=turn[:, 2] if has_up else None), 64)
    assert np.abs(still.astype(int) - moved).mean() < 1


@given(st.floats(0, 7))
def test_a_square_is_squared_up(yaw):
    points = cuboid(0.1, 0.1, 0.2).sample(2000, np.random.default_rng(0))[0] @ yaw_rotation(yaw).T
    assert np.allclose(align(ObjectCloud(points, up=(0, 0, 1))).size, [0.1, 0.1, 0.2], atol=0.003)


def test_the_views_are_top_front_and_side():
    points = cuboid(0.2, 0.05, 0.1).sample(2000, np.random.default_rng(0))[0]
    top, front, side = (
        np.ptp(np.argwhere(view), axis=0) for view in three_views(ObjectCloud(points, up=(0, 0, 1)), 100)
    )
    assert np.allclose([top, front, side], [[22, 90], [45, 90], [45, 22]], atol=7)


@given(st.sampled_from(["mug", "hammer", "hat"]), seeds, st.integers(0, 3), st.booleans())
def test_a_turn_or_a_mirror_only_permutes_the_shape_descriptor(kind, seed, quarters, mirrored):
    points = align(ObjectCloud(surface(kind, seed), up=(0, 0, 1))).points
    turn = (np.round(yaw_rotation(quarters * np.pi / 2)) * [-1 if mirrored else 1, 1, 1]).astype(np.float32)
    own, turned = (describe_shape(each, surface_of(each)) for each in (points, points @ turn))
    gaps = np.linalg.norm(own[symmetries()] - turned, axis=1)
    assert gaps.min() < 0.03 < gaps.max()


def test_a_cloud_drops_misses_and_is_bounded():
    points = np.vstack([np.random.default_rng(0).normal(size=(9000, 3)), [[np.nan, 0, 1], [0, 0, 0], [np.inf, 1, 1]]])
    cloud = ObjectCloud(points, np.zeros((9003, 3), np.uint8), up=(0, 3, 4))
    assert cloud.points.shape == cloud.colors.shape == (MAX_POINTS, 3) and np.isfinite(cloud.points).all()
    assert ObjectCloud(**cloud.arrays()).digest == cloud.digest


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"points": np.ones((5, 2))}, "shape"),
        ({"points": "mug"}, "numbers"),
        ({"points": np.ones((5, 3)), "colors": np.ones((5, 3))}, "uint8"),
        ({"points": np.ones((5, 3)), "up": (0, 0, 0)}, "zero vector"),
        ({"points": np.ones((5, 3)), "crop": np.ones((300, 4, 3), np.uint8)}, "256"),
    ],
)
def test_a_bad_cloud_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(OrthoError, match=cause):
        ObjectCloud(**arguments)
