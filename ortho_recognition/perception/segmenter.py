"""From a frame to the objects that stand on its table, or that another segmenter has labelled."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, as_vector, unit
from ortho_recognition.core.errors import InputError, require_type
from ortho_recognition.core.plugins import load_named
from ortho_recognition.core.weight_files import weights_folder
from ortho_recognition.perception.frame import Frame, require_frame
from ortho_recognition.perception.objects.box_fitting import fit_box
from ortho_recognition.perception.objects.foreground import Foreground, find_foreground
from ortho_recognition.perception.objects.labelled import Labeller, labelled_cells, labelled_segment, supports_any
from ortho_recognition.perception.objects.merging import MergeModel, merge_patches
from ortho_recognition.perception.objects.patches import find_patches
from ortho_recognition.perception.objects.signature import signature_of
from ortho_recognition.perception.objects.standing import Standing, standing_regions
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.surfaces.outlines import Table
from ortho_recognition.perception.surfaces.table import find_table
from ortho_recognition.perception.workspace import Workspace
from ortho_recognition.runtime.threads import one_blas_thread

MAX_OBJECTS = 100


class Segmenter:
    """Keeps nothing between frames: the same frame always gives the same scene.

    Args:
        weights: A folder whose segmenter.safetensors, if it has one, replaces the shipped one.
        labeller: Another segmenter to use instead: a function from a `Frame` to its label image, or the function's
            name as 'package.module:name'.
    """

    def __init__(
        self, model: MergeModel | None = None, *, weights: str | Path | None = None, labeller: Labeller | str = ""
    ) -> None:
        self._model = model or MergeModel.load(weights_folder(str(weights or "")))
        given = load_named(labeller, kind="segmenter") if labeller and isinstance(labeller, str) else labeller
        if labeller != "" and not callable(given):
            raise InputError(f"the segmenter {labeller!r} must be a function from a Frame to its label image")
        self._labeller = given if callable(given) else None

    def segment(self, frame: Frame, up: ArrayLike | None = None, workspace: Workspace | None = None) -> Scene:
        """Find the table and its objects. More than MAX_OBJECTS are refused.

        Args:
            up: The direction against gravity in the sensor's frame. Given it, only a level surface is a table.
            workspace: The table, and the centres of objects, must lie within it.
        """
        require_frame(frame)
        if workspace is not None:
            require_type(workspace, Workspace, "use perception.workspace.Workspace(low, high, from_sensor)")
        optical_up = None if up is None else unit(as_vector(up, "up")) @ frame.to_sensor
        if self._labeller is None:
            scene = self._own_scene(frame, optical_up, workspace)
        else:
            scene = _labelled_scene(frame, labelled_cells(frame, self._labeller), optical_up, workspace)
        inside = [each for each in scene.segments if workspace is None or workspace.contains(each.box.centre)]
        if len(inside) > MAX_OBJECTS:
            raise InputError(f"a frame may have {MAX_OBJECTS} objects, and this one has {len(inside)}: set a workspace")
        return replace(scene, segments=sorted(inside, key=lambda each: (each.cells % frame.grid.shape[1]).mean()))

    @one_blas_thread
    def _own_scene(self, frame: Frame, up: Array | None, workspace: Workspace | None) -> Scene:
        if (table := _table(frame, up, workspace)) is None:
            return Scene(frame, None, [])
        foreground = find_foreground(frame, table)
        regions = merge_patches(foreground, find_patches(foreground), self._model)
        to_sensor = frame.sensor_from_optical @ np.linalg.inv(table.from_optical)
        objects = standing_regions(foreground, regions)
        return Scene(frame, table, [_segment(frame, foreground, standing, to_sensor) for standing in objects])


@one_blas_thread
def _labelled_scene(frame: Frame, objects: list[Array], up: Array | None, workspace: Workspace | None) -> Scene:
    if len(objects) > 10 * MAX_OBJECTS:
        raise InputError(f"the segmenter gave {len(objects)} labels, but a frame may have {MAX_OBJECTS} objects")
    table = _table(frame, up, workspace)
    if table is not None and not supports_any(table, frame, objects):
        table = None
    return Scene(frame, table, [labelled_segment(frame, cells, table, up) for cells in objects], from_labels=True)


def _table(frame: Frame, up: Array | None, workspace: Workspace | None) -> Table | None:
    optical = workspace and replace(workspace, from_sensor=workspace.from_sensor @ frame.sensor_from_optical)
    return find_table(frame.grid, up, optical)


def _segment(frame: Frame, foreground: Foreground, standing: Standing, table_to_sensor: Array) -> Segment:
    members = standing.members
    points, normals, colors = (
        values.take(members, axis=0) for values in (foreground.points, foreground.normals, foreground.colors)
    )
    area = float(((foreground.depth[members] * foreground.pitch) ** 2).sum())
    box = fit_box(points, normals).moved(table_to_sensor)
    signature = signature_of(points, normals, colors, area, standing.hidden)
    return Segment(frame, foreground.cells[members], box, signature, standing.touched)
