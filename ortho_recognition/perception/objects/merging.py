"""Merge patches into objects, surest pairs first, as a small learned model judges them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.weight_files import trained_file
from ortho_recognition.perception.objects.foreground import Foreground
from ortho_recognition.perception.objects.pair_features import pair_features
from ortho_recognition.perception.objects.pair_quantities import (
    FEATURES,
    RELATION_START,
    SEAM_START,
    SHAPE_FEATURES,
    Relation,
    Seam,
    Shape,
)
from ortho_recognition.perception.objects.regions import merged, regions_of, with_distant_pairs
from ortho_recognition.perception.union_find import join, numbered
from ortho_recognition.runtime.compiled import compiled

# The log-odds that a pair needs in each round. Larger regions are judged better, so doubtful pairs wait.
ROUNDS = (4.0, 3.5, 3.0, 2.5, 2.0, 1.5, 1.0, 0.5, 0.0, 0.0, -0.35, -0.7, -0.7, -0.7, -0.7)
FIRST_DISTANT_ROUND = 4
WIDEST_HIDDEN_GAP = 0.16  # metres of an object that something in front of it may hide
MAX_DISTANT_REGIONS = 150
PLAIN_GAP = 1.8  # 2 cm, on the features' soft scale
CERTAIN = 6.0  # log-odds from which a region may take any number of partners in one round
_FACING_UP, _HEIGHT = Shape._fields.index("facing_up"), Shape._fields.index("height")
_FOOTPRINT_GAP = RELATION_START + Relation._fields.index("footprint_gap")
_TABLE_BETWEEN = SEAM_START + Seam._fields.index("table_between")

# From features (S, FEATURES), seam ends (S, 2) and each patch's region, to log-odds that the ends are one object.
Judge = Callable[[Array, Array, Array], Array]


class MergeModel:
    """A perceptron with ReLU between its layers."""

    def __init__(self, tensors: dict[str, Array]) -> None:
        self._layers = [(tensors[f"weight{i}"], tensors[f"bias{i}"]) for i in range(len(tensors) // 2)]

    @classmethod
    def load(cls, folder: Path | None = None) -> "MergeModel":
        """The folder's, if it has one, else the shipped one."""
        file = trained_file("segmenter.safetensors", folder)
        try:
            model = cls(load_file(file))
            model(np.zeros((1, FEATURES), np.float32), np.empty(0), np.empty(0))
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{file} is not what `ortho train segmenter` writes: {error}") from error
        return model

    def __call__(self, features: Array, _ends: Array, _region_of_patch: Array) -> Array:
        for weight, bias in self._layers[:-1]:
            features = features @ weight
            features += bias
            features *= features > 0
        weight, bias = self._layers[-1]
        return (features @ weight + bias)[:, 0]


def merge_patches(foreground: Foreground, patches: Array, judge: Judge) -> Array:
    """For each foreground cell its region, numbered from 0, or -1 where its patch is."""
    if not (patches >= 0).any():
        return patches
    regions = regions_of(foreground, patches)
    region_of_patch = np.arange(len(regions.sums))
    has_color = bool(foreground.colors.any())
    known = np.full((len(regions.sums),) * 2, np.nan, np.float32)  # a pair is judged again only if an end has grown
    for round_number, needed in enumerate(ROUNDS):
        judged = regions
        if round_number >= FIRST_DISTANT_ROUND and len(regions.sums) <= MAX_DISTANT_REGIONS:
            judged = with_distant_pairs(regions, WIDEST_HIDDEN_GAP)
        odds = known[judged.ends[:, 0], judged.ends[:, 1]]
        if len(new := np.flatnonzero(np.isnan(odds))):
            features = pair_features(judged, new, foreground, has_color)
            odds[new] = judge(features, judged.ends[new], region_of_patch)
            odds[new[_stand_apart(features)]] = -np.inf
        best = odds.max(initial=-np.inf)
        if best <= ROUNDS[-1] and round_number >= FIRST_DISTANT_ROUND:
            break
        numbers = _pair_up(len(regions.sums), judged.ends, odds, (-odds).argsort(), needed)
        known = _still_known(judged.ends, odds, numbers)
        if best > needed:
            regions, region_of_patch = merged(regions, numbers), numbers[region_of_patch]
    return np.append(region_of_patch, -1)[patches]


@compiled
def _stand_apart(features: Array) -> Array:
    """Two things that each have a top of their own, with bare surface between them, are two however alike."""
    apart = np.empty(len(features), np.bool_)
    for pair, row in enumerate(features):
        have_tops = min(row[_FACING_UP], row[SHAPE_FEATURES + _FACING_UP]) > 0.5
        have_tops &= min(row[_HEIGHT], row[SHAPE_FEATURES + _HEIGHT]) > 0.025
        apart[pair] = have_tops and row[_TABLE_BETWEEN] > 0.45 and row[_FOOTPRINT_GAP] > PLAIN_GAP
    return apart


@compiled
def _still_known(ends: Array, odds: Array, numbers: Array) -> Array:
    """By their new numbers, the odds of the pairs of regions that have not merged; NaN for all others."""
    parts = np.zeros(numbers.max() + 1, np.int64)
    for number in numbers:
        parts[number] += 1
    known = np.full((len(parts), len(parts)), np.nan, np.float32)
    for seam in range(len(ends)):
        a, b = numbers[ends[seam, 0]], numbers[ends[seam, 1]]
        if parts[a] == parts[b] == 1:
            known[a, b] = odds[seam]
    return known


@compiled
def _pair_up(count: int, ends: Array, odds: Array, order: Array, needed: float) -> Array:
    parent, taken = np.arange(count), np.zeros(count, np.bool_)
    for seam in order:
        a, b = ends[seam, 0], ends[seam, 1]
        # A chain of fairly sure pairs could leak from one object into the next.
        if odds[seam] > CERTAIN or (odds[seam] > needed and not taken[a] and not taken[b]):
            join(parent, a, b)
            taken[a] = taken[b] = True
    return numbered(parent)
