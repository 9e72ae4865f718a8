"""From how a question differs from the lessons near it, to the probability of each category.

Serving and fitting both run `lesson_odds`, on NumPy's arrays or on PyTorch's, so they cannot drift apart.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ortho_recognition.core.arrays import Array

# What a question and a lesson can be compared by.
BASES = ("depth and picture", "depth and colour", "depth", "depth without up", "shape without size", "picture")
NO_BASIS = -1
LARGEST_LOG_ODDS = 30.0
NOISE = 0.1  # of a part's usual distance


class Evidence(NamedTuple):
    """One row for each lesson near a question. Columns of the second to fourth are the encoder's parts.

    Attributes:
        bases: Indices into BASES.
        compared: 1 where both have the part, else 0.
        distances: Squared, from the question.
        spreads: The mean squared distance between the lessons of that lesson's category.
        clues: The category's ridge scores by geometry and by looks, and the logarithm of how many distinct lessons
            it has.
        shares: One over the number of its near-duplicates, so that showing a view twice adds nothing.
    """

    bases: Any
    compared: Any
    distances: Any
    spreads: Any
    clues: Any
    shares: Any


def lesson_odds(evidence: Evidence, rule: Mapping[str, Any], library: ModuleType = np) -> Any:
    """For each lesson, the odds that the question is of its category because of it, against nothing that was taught.

    The rule is a small network. Every weight on the way from a distance is of one sign, so a greater distance can never
    make a match likelier. It also sees how much the category's own lessons differ in each part. So colour can count
    for little among mugs of many colours, and for much between two cans.
    """
    nearness = -library.log(evidence.distances / rule["usual"] + NOISE) * evidence.compared
    variation = library.log1p(evidence.spreads / rule["usual"])
    first = library.tanh(
        nearness @ rule["from_nearness"]
        + variation @ rule["from_variation"]
        + evidence.compared @ rule["from_compared"]
        + evidence.clues @ rule["from_clues"]
        + rule["from_basis"][evidence.bases]
    )
    second = library.tanh(first @ rule["from_first"] + rule["second_bias"][evidence.bases])
    # Straight from the distances too, so that the odds go on falling past any that were fitted on.
    log_odds = (
        second @ rule["from_second"]
        + nearness @ rule["straight"]
        + (evidence.clues * rule["straight_clues"][evidence.bases]).sum(-1)
    )
    return evidence.shares * library.exp((log_odds + rule["prior"][evidence.bases]).clip(max=LARGEST_LOG_ODDS))


def probabilities(odds: Array, labels: Array) -> Array:
    """Of each category, from its lessons' odds. What they leave of 1 is the probability of something never taught."""
    return np.bincount(labels, odds) / (1 + odds.sum())
