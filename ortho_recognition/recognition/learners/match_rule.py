"""From how a question differs from the lessons near it, to the probability of each category.

Serving and fitting both run `lesson_chances`, on NumPy's arrays or on PyTorch's, so they cannot drift apart.
"""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

# What a question and a lesson can be compared by.
BASES = ("depth and picture", "depth and colour", "depth", "depth without up", "shape without size", "picture")
NO_BASIS = -1
LARGEST_LOG_ODDS = 25.0
NOISE = 0.1  # of a part's usual distance


class Evidence(NamedTuple):
    """One row for each lesson near a question. Columns of the second to fourth are the encoder's parts.

    Attributes:
        bases: Indices into BASES.
        compared: 1 where both have the part, else 0.
        distances: Squared, from the question.
        spreads: The mean squared distance between the lessons of that lesson's category.
        clues: The category's ridge scores by geometry, by looks and by the picture alone; the logarithm of how many
            distinct lessons it has; and how plain in colour the question and the lesson are.
        shares: Its prior odds. Near-duplicates share theirs, so that showing a view twice adds nothing.
    """

    bases: Any
    compared: Any
    distances: Any
    spreads: Any
    clues: Any
    shares: Any


def untaught_weight(categories: int) -> float:
    """How many times likelier a question is to be about something untaught than about any one taught category.

    While a robot knows only one or two things, most of what it sees is new to it.
    """
    return 1 + 4 / categories**2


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
    return evidence.shares * library.exp(
        (log_odds + rule["prior"][evidence.bases]).clip(-LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
    )


def lesson_chances(
    evidence: Evidence, rule: Mapping[str, Any], total: Callable[[Any], Any], library: ModuleType = np
) -> Any:
    """For each lesson, its share of its category's probability. What they leave of 1 is for something never taught.

    The odds say whether the object is known at all. Which category it is also follows the ridge scores, which weigh
    rival categories against each other. `total` gives for each lesson the sum over all of its question's lessons.
    """
    odds = lesson_odds(evidence, rule, library)
    claims = odds * library.exp((evidence.clues * rule["rivalry"][evidence.bases]).sum(-1))
    return claims / total(claims) * total(odds) / (1 + total(odds))
