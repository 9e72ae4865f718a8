"""From a frame to the objects that stand on its surfaces, or that another segmenter has labelled."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ortho_recognition.core.arrays import Array, as_vector, unit
from ortho_recognition.core.errors import InputError, require_type
from ortho_recognition.core.plugins import load_named
from ortho_recognition.core.weight_files import weights_folder
from ortho_recognition.perception.frame import Frame, require_frame
from ortho_recognition.perception.objects.box_fitting import estimate_box, fit_box
from ortho_recognition.perception.objects.by_colour import Blob, completed, find_blobs
from ortho_recognition.perception.objects.foreground import BOARD, Foreground, find_foreground, lab_colors, take_surface
from ortho_recognition.perception.objects.furniture import is_leg
from ortho_recognition.perception.objects.labelled import Labeller, labelled_cells, labelled_segment, surface_under
from ortho_recognition.perception.objects.merging import MergeModel, merge_patches
from ortho_recognition.perception.objects.patches import find_patches
from ortho_recognition.perception.objects.signature import signature_of
from ortho_recognition.perception.objects.standing import Standing, standing_regions
from ortho_recognition.perception.objects.twins import split_rows
from ortho_recognition.perception.scene import Scene, Segment
from ortho_recognition.perception.surfaces.backdrop import measure_backdrop
from ortho_recognition.perception.surfaces.layout import Layout, find_layout
from ortho_recognition.perception.surfaces.outlines import Surface
from ortho_recognition.perception.workspace import Workspace
from ortho_recognition.runtime.threads import one_blas_thread

MAX_OBJECTS = 100
FARTHEST_OTHER = 2.0  # metres
LOWEST_OTHER = 0.02


class Segmenter:
    """Keeps nothing between frames: the same frame always gives the same scene.

    Args:
        weights: A folder whose segmenter.safetensors, if it has one, replaces the shipped one.
        labeller: Another segmenter to use instead: a function from a `Frame` to its label image, or the function's
            name as 'package.module:name'.
        floor: Give the objects on the floor even when a raised surface holds some.
    """

    def __init__(
        self,
        model: MergeModel | None = None,
        *,
        weights: str | Path | None = None,
        labeller: Labeller | str = "",
        floor: bool = False,
    ) -> None:
        self._floor = floor
        self._model = model or MergeModel.load(weights_folder(str(weights or "")))
        given = load_named(labeller, kind="segmenter") if labeller and isinstance(labeller, str) else labeller
        if labeller != "" and not callable(given):
            raise InputError(f"the segmenter {labeller!r} must be a function from a Frame to its label image")
        self._labeller = given if callable(given) else None

    def segment(self, frame: Frame, up: ArrayLike | None = None, workspace: Workspace | None = None) -> Scene:
        """Find the level surfaces and their objects. More than MAX_OBJECTS are refused.

        Args:
            up: The direction against gravity in the sensor's frame. Given it, the frame need not tell which way is up.
            workspace: Surfaces, and the centres of objects, must lie within it.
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
        layout = _layout(frame, up, workspace)
        taken = np.zeros(frame.grid.shape[:2], bool)
        surfaces: list[Surface] = []
        marked: list[Surface] = []
        segments: list[Segment] = []
        wanted = [each for each in layout.surfaces if each is layout.main or each in layout.occupied]
        for number, surface in enumerate(layout.surfaces):
            if surface not in wanted or (surface.is_floor and segments and not self._floor):
                continue
            above = [
                each for each in layout.surfaces[:number] if each.rim or each.corners_in(surface)[:, 2].mean() > BOARD
            ]
            for higher in above:
                if higher not in marked:
                    take_surface(taken, frame.grid, higher.from_optical, higher.edges)
            marked += above
            found = [
                each
                for each in self._objects_on(frame, surface, taken)
                if (surface is layout.main or _is_plain_to_see(each))
                and not any(is_leg(each, surface, higher) for higher in above)
            ]
            for each in found:
                taken.ravel()[each.cells] = True
            segments += [replace(each, surface=len(surfaces)) for each in found]
            surfaces += [surface] if found else []
        return Scene(frame, surfaces or ([layout.main] if layout.main else []), segments, tilt=layout.tilt)

    def _objects_on(self, frame: Frame, surface: Surface, taken: Array) -> list[Segment]:
        backdrop = measure_backdrop(frame, surface)
        foreground = find_foreground(frame, surface, backdrop, taken)
        regions = split_rows(foreground, merge_patches(foreground, find_patches(foreground), self._model))
        objects = standing_regions(foreground, regions)
        segments = [_segment(frame, foreground, each, surface.pose) for each in objects]
        if frame.image is None or not len(surface.blocks):
            return segments
        segments = [replace(each, cells=completed(each, foreground, backdrop)) for each in segments]
        blobs = find_blobs(frame, surface, foreground, backdrop, [each.cells for each in segments], taken)
        scraps = {piece for blob in blobs for piece in blob.pieces}
        whole = [each for number, each in enumerate(segments) if number not in scraps]
        return whole + [_estimated_segment(frame, blob, surface) for blob in blobs]


@one_blas_thread
def _labelled_scene(frame: Frame, objects: list[Array], up: Array | None, workspace: Workspace | None) -> Scene:
    if len(objects) > 10 * MAX_OBJECTS:
        raise InputError(f"the segmenter gave {len(objects)} labels, but a frame may have {MAX_OBJECTS} objects")
    layout = _layout(frame, up, workspace)
    under = [surface_under(cells, frame, layout.surfaces) for cells in objects]
    surfaces = [surface for surface in layout.surfaces if surface in under]
    segments = [
        replace(
            labelled_segment(frame, cells, surface or next(iter(surfaces), None), up),
            surface=surfaces.index(surface) if surface else None,
        )
        for cells, surface in zip(objects, under, strict=True)
    ]
    return Scene(frame, surfaces, segments, from_labels=True)


def _is_plain_to_see(segment: Segment) -> bool:
    """A room is full of surfaces. On all but the main one, what is far off or flat is likelier to be furniture."""
    return bool(np.linalg.norm(segment.box.centre) < FARTHEST_OTHER and segment.box.size[2] > LOWEST_OTHER)


def _layout(frame: Frame, up: Array | None, workspace: Workspace | None) -> Layout:
    optical = workspace and replace(workspace, from_sensor=workspace.from_sensor @ frame.sensor_from_optical)
    return find_layout(frame, up, optical)


def _segment(frame: Frame, foreground: Foreground, standing: Standing, table_to_sensor: Array) -> Segment:
    members = standing.members
    points, normals, colors = (
        values.take(members, axis=0) for values in (foreground.points, foreground.normals, foreground.colors)
    )
    area = float(((foreground.depth[members] * foreground.pitch) ** 2).sum())
    box = fit_box(points, normals, standing.base, standing.hidden).moved(table_to_sensor)
    signature = signature_of(points, normals, colors, area, standing.hidden)
    return Segment(frame, foreground.cells[members], box, signature, standing.touched)


def _estimated_segment(frame: Frame, blob: Blob, surface: Surface) -> Segment:
    box = estimate_box(blob.footprint, surface.from_optical[2, 3], blob.height, blob.is_cut).moved(surface.pose)
    area = len(blob.cells) * float(np.linalg.norm(box.centre) / frame.K[0, 0]) ** 2
    flat = blob.footprint * (1.0, 1.0, 0.0)
    return Segment(frame, blob.cells, box, signature_of(flat, 0 * flat, lab_colors(frame, blob.cells), area, 0.0))
