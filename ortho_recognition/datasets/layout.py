"""Which of a dataset's files are objects, and the category and split of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from ortho_recognition.core.category import category_name
from ortho_recognition.core.errors import unknown_choice
from ortho_recognition.io.files.geometry import MESH_SUFFIXES, POINT_SUFFIXES
from ortho_recognition.io.files.photos import MASK_ENDINGS, PHOTO_SUFFIXES

MODELNET10 = "bathtub,bed,chair,desk,dresser,monitor,night_stand,sofa,table,toilet"
WASHINGTON_NAME = re.compile(r"(?P<object>(?P<category>[a-z_]+?)_\d+)_\d+_\d+(\.pcd|_depthcrop\.png|_depth\.png)")
WASHINGTON_COMPANION = re.compile(r"[a-z_]+(_\d+){3}(_crop\.png|_mask(crop)?\.png|_loc\.txt)")
SPLITS = {"train": "train", "val": "train", "validation": "train", "test": "test"}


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


def items_of(files: list[Path], root: Path, listed_splits: dict[str, str]) -> list[Item]:
    objects = [file for file in files if _is_object(file, listed_splits)]
    # Pictures in or under a folder of meshes or clouds are their textures and previews.
    taken = {file.parent for file in objects}
    pictures = (file for file in files if file.suffix.lower() in PHOTO_SUFFIXES and not is_companion(file))
    objects += [file for file in pictures if taken.isdisjoint(file.parents)]
    # Beside other folders, `train` is a category: a toy train.
    splits_on_top = all(file.relative_to(root).parts[0].lower() in SPLITS for file in objects if file.parent != root)
    return [_item(file, root, listed_splits.get(file.stem, ""), splits_on_top) for file in objects]


def is_companion(file: Path) -> bool:
    """Whether it is read along with an object's own file, as a mask is."""
    name = file.name.lower()
    is_washington_frame = name.endswith(".png") and file.with_name(f"{file.stem}_depth.png").is_file()
    return name.endswith(MASK_ENDINGS) or is_washington_frame or bool(WASHINGTON_COMPANION.fullmatch(name))


def scene_of(file: Path) -> str:
    """Shared by the views of one run of Washington's turntable. Any other file is a scene of its own."""
    return "_".join(re.findall(r"\d+", file.name)[:2]) if WASHINGTON_NAME.fullmatch(file.name.lower()) else str(file)


def _is_object(file: Path, listed_splits: dict[str, str]) -> bool:
    if (suffix := file.suffix.lower()) == ".txt":
        return file.stem in listed_splits
    return suffix in POINT_SUFFIXES + MESH_SUFFIXES or bool(WASHINGTON_NAME.fullmatch(file.name.lower()))


def _item(file: Path, root: Path, split: str, splits_on_top: bool) -> Item:
    if view := WASHINGTON_NAME.fullmatch(file.name.lower()):
        return Item(file, view["category"], "", view["object"])
    named = list(file.relative_to(root).parts[:-1])
    if levels := [level for level, name in enumerate(named) if name.lower() in SPLITS and (level or splits_on_top)]:
        split = SPLITS[named.pop(levels[0]).lower()]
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
