"""Lessons out to point cloud files."""

import urllib.parse
from pathlib import Path

import numpy as np

from ortho_recognition.core.arrays import basis_around
from ortho_recognition.datasets.layout import SPLITS
from ortho_recognition.io.files.pcd import write_pcd
from ortho_recognition.recognition.memory.memory import Lesson, Memory


def export_clouds(memory: Memory, lessons: list[Lesson], folder: Path) -> None:
    """As FOLDER/CATEGORY/ID.pcd, with z up where up is known. Only points and colours fit in such a file."""
    for lesson in lessons:
        cloud = memory.cloud(lesson.digest)
        file = folder / folder_name(lesson.category) / f"{lesson.id}.pcd"
        file.parent.mkdir(parents=True, exist_ok=True)
        write_pcd(file, cloud.points @ (np.eye(3) if cloud.up is None else basis_around(cloud.up)).T, cloud.colors)


def folder_name(category: str) -> str:
    """Percent-encodes whatever could leave the folder or hide it, or have it taken for a dataset's split."""
    if category in SPLITS:
        return f"%{ord(category[0]):02X}{category[1:]}"
    return "".join(
        c if c.isalnum() or c in " -_" else f"%{ord(c):02X}" if c.isascii() else urllib.parse.quote(c) for c in category
    )
