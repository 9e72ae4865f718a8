"""How the files of a dataset are to be read."""

from dataclasses import dataclass

from ortho_recognition.core.settings import Settings, setting


@dataclass(frozen=True)
class DatasetSettings(Settings):
    categories: str = setting("", "Only these, separated by commas; 'modelnet10' stands for its ten")
    up: str = setting(
        "auto",
        "The files' axis against gravity; auto is z, or what a known dataset has",
        choices=("auto", "x", "y", "z", "none"),
    )
    units: str = setting(
        "auto",
        "Of the files' coordinates; auto is m, and none for ModelNet",
        choices=("auto", "m", "cm", "mm", "in", "none"),
    )
    views: int = setting(0, "Partial Kinect views to render of each mesh; 0 samples its whole surface once", (0, 500))
    resting_views: int = setting(0, "Further views of each mesh, lying in the ways that it can come to rest", (0, 500))


IMPORTED = {"views": 16, "resting_views": 32}  # what `memory import` renders of a mesh, unless told otherwise
