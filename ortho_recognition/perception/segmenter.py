"""From a frame to the objects that stand on its table."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, as_vector, unit
from ortho_recognition.core.errors import InputError, require_type
from ortho_recognition.perception.frame import Frame, require_frame
from ortho_recognition.perception.objects.box_fitting import fit_box
from ortho_recognition.perception.objects.foreground import Foreground, find_foreground
from ortho_recognition.perception.objects.merging import MergeModel, merge_patches
from ortho_recognition.perception.objects.patches import find_patches
from ortho_recognition.perception.objects.signature import signature_of
from ortho_recognition.perception.objects.standing import standing_regions
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.surfaces.table import find_table
from ortho_recognition.perception.workspace import Workspace
from ortho_recognition.runtime.threads import one_blas_thread

MAX_OBJECTS = 100


class Segmenter:
    """Keeps nothing between frames: the same frame always gives the same scene."""

    def __init__(self, model: MergeModel | None = None) -> None:
        self._model = model or MergeModel()

    @one_blas_thread
    def segment(self, frame: Frame, up: ArrayLike | None = None, workspace: Workspace | None = None) -> Scene:
        """Find the table and its objects. More than MAX_OBJECTS are refused.

        Args:
            up: The direction against gravity in the sensor's frame. Given it, only a level surface is a table.
            workspace: The table, and the centres of objects, must lie within it.
        """
        require_frame(frame)
        if workspace is not None:
            require_type(workspace, Workspace, "use perception.workspace.Workspace(low, high, from_sensor)")
        to_sensor = np.eye(4)
        to_sensor[:3, :3] = frame.to_sensor
        table = find_table(
            frame.grid,
            None if up is None else unit(as_vector(up, "up")) @ frame.to_sensor,
            workspace and replace(workspace, from_sensor=workspace.from_sensor @ to_sensor),
        )
        if table is None:
            return Scene(frame, None, [])
        foreground = find_foreground(frame, table)
        regions = merge_patches(foreground, find_patches(foreground), self._model)
        table_to_sensor = to_sensor @ np.linalg.inv(table.from_optical)
        segments = [
            _segment(frame, foreground, *standing, table_to_sensor)
            for standing in standing_regions(foreground, regions)
        ]
        inside = [segment for segment in segments if workspace is None or workspace.contains(segment.box.centre)]
        if len(inside) > MAX_OBJECTS:
            raise InputError(f"a frame may have {MAX_OBJECTS} objects, and this one has {len(inside)}: set a workspace")
        return Scene(frame, table, sorted(inside, key=lambda segment: (segment.cells % frame.grid.shape[1]).mean()))


def _segment(
    frame: Frame, foreground: Foreground, members: Array, hidden: float, touched: bool, table_to_sensor: Array
) -> Segment:
    points, normals, colors = (
        values.take(members, axis=0) for values in (foreground.points, foreground.normals, foreground.colors)
    )
    area = float(((foreground.depth[members] * foreground.pitch) ** 2).sum())
    box = fit_box(points, normals).moved(table_to_sensor)
    return Segment(frame, foreground.cells[members], box, signature_of(points, normals, colors, area, hidden), touched)
