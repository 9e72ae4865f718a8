"""Run every compiled loop once, so that the first real frame is not the one that waits."""

import numpy as np

from ortho_recognition.core.arrays import Array


def warm_up_perception(with_labels: bool = False) -> None:
    from ortho_recognition.perception.frame import Frame
    from ortho_recognition.perception.objects.box_fitting import fit_box
    from ortho_recognition.perception.objects.foreground import take_surface
    from ortho_recognition.perception.perceiver import Perceiver
    from ortho_recognition.perception.tracking.new_views import take_new_views

    depth, K = _block_on_a_table(), np.array([[150, 0, 60], [0, 150, 60], [0, 0, 1]])
    frame, perceiver = Frame.from_depth(depth, K), Perceiver()
    clouds = map(Frame.from_points, (frame.points, frame.points.reshape(-1, 3)))
    for each in (frame, Frame.from_depth((1000 * depth).astype(np.uint16), K), *clouds):
        take_new_views(tracks := perceiver.perceive(each).tracks, unchanged_too=True)
        for track in tracks:
            track.signature.difference(track.signature)
    perceiver.perceive(Frame.from_depth(depth, K, np.full((*depth.shape, 3), 128, np.uint8))).scene.labels.any()
    # These only run where a frame has several surfaces, or shows an object's sides.
    fit_box(np.eye(3) + 1, np.eye(3))
    fit_box(*_near_side_of_a_can())
    camera_above = np.diag([1.0, -1, -1, 1])
    take_surface(np.zeros(frame.grid.shape[:2], bool), frame.grid, camera_above, np.ones((3, 3)))
    if with_labels:
        Perceiver(labeller=lambda _: depth < 1).perceive(frame)


def _block_on_a_table() -> Array:
    depth = np.ones((120, 120), np.float32)
    depth[45:75, 45:75] = 0.975
    return depth


def _near_side_of_a_can() -> tuple[Array, Array]:
    angles = np.linspace(1.7, 4.6, 200)
    normals = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return 0.04 * normals + np.column_stack([1 + 0 * angles, 0 * angles, np.arange(200) % 10 / 100]), normals
