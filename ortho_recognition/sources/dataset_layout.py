"""Which of a dataset's files are objects, and the category and split of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ortho_recognition.errors import unknown_choice
from ortho_recognition.recognition.category import category_name
from ortho_recognition.sources.geometry_files import MESH_SUFFIXES, POINT_SUFFIXES

MODELNET10 = "bathtub,bed,chair,desk,dresser,monitor,night_stand,sofa,table,toilet"
WASHINGTON_NAME = re.compile(r"(?P<object>(?P<category>[a-z_]+?)_\d+)_\d+_\d+(\.pcd|_depthcrop\.png|_depth\.png)")


@dataclass(frozen=True)
class Item:
    """One file. `split` is 'train', 'test' or empty; `object_name` is shared by views of one physical object."""

    path: Path
    category: str
    split: str
    object_name: str


def files_under(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if not entry.name.startswith((".", "__MACOSX")):
            yield from files_under(entry) if entry.is_dir() else [entry]


def read_split_lists(root: Path) -> dict[str, str]:
    """ModelNet's resampled point files name their split in a list, not by their folder."""
    lists = {split: root / f"modelnet40_{split}.txt" for split in ("train", "test")}
    return {
        name: split for split, file in lists.items() if file.is_file() for name in file.read_text("utf-8-sig").split()
    }


def item_of(file: Path, root: Path, listed_splits: dict[str, str]) -> Item | None:
    if view := WASHINGTON_NAME.fullmatch(file.name.lower()):
        return Item(file, view["category"], "", view["object"])
    suffix = file.suffix.lower()
    if suffix not in POINT_SUFFIXES + MESH_SUFFIXES or (suffix == ".txt" and file.stem not in listed_splits):
        return None
    folders = file.relative_to(root).parts[:-1]
    split = next(
        (folder.lower() for folder in folders if folder.lower() in ("train", "test")), listed_splits.get(file.stem, "")
    )
    named = [folder for folder in folders if folder.lower() != split]
    object_name = "/".join(named) if len(named) > 1 else str(file.relative_to(root))
    return Item(file, category_name(unquote(named[0]) if named else file.stem), split, object_name)


def of_categories(items: list[Item], listed: str) -> list[Item]:
    if not listed:
        return items
    present = {item.category for item in items}
    if listed.lower() == "modelnet10":
        return [item for item in items if item.category in MODELNET10.split(",")]
    wanted = {category_name(name) for name in listed.split(",")}
    for name in wanted - present:
        raise unknown_choice("category", name, sorted(present))
    return [item for item in items if item.category in wanted]
