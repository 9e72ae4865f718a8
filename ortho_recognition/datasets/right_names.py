"""Which everyday names count as right for a labelled object, and the words by which a person would ask for it."""

import csv
from pathlib import Path
from typing import NamedTuple

from ortho_recognition.core.category import category_key
from ortho_recognition.datasets.scene_objects import KnownView

TABLE = Path(__file__).with_name("right_names.csv")  # model-labelled


class Naming(NamedTuple):
    words: str
    names: frozenset[str]


class RightNames:
    """A row for the object's instance goes before one for its category. Without either, only the category is right."""

    def __init__(self) -> None:
        self._rows = {
            category_key(label): Naming(row["words"], frozenset([row["words"], *row["right names"].split("; ")]))
            for row in csv.DictReader(TABLE.read_text("utf-8").splitlines())
            for label in row["labels"].split()
        }

    def __call__(self, view: KnownView) -> Naming:
        own = Naming(category := category_key(view.category), frozenset([category]))
        return self._rows.get(category_key(view.instance)) or self._rows.get(category, own)
