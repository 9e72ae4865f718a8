"""What the lessons near a question say, and the calibrated probabilities that follow."""

from dataclasses import dataclass

import numpy as np

from ortho_recognition.core.arrays import Array, softmax
from ortho_recognition.recognition.learners.familiarity import strangeness

RIVAL_RATIO, RIVALRY_STEEPNESS = 2.0, 6.0  # of a category's squared distance to the nearest one's


@dataclass(frozen=True)
class Calibration:
    """P(category) is a softmax of `Evidence.clues`, weighed by the first three gains, times the chance of being known.

    That is a logistic of: support_gain * ridge score - steepness * strangeness - variety_gain * log variety - doubt.
    """

    ridge_gain: float
    geometry_gain: float
    looks_gain: float
    reach: float
    steepness: float
    support_gain: float
    variety_gain: float
    doubt: float


@dataclass(frozen=True)
class Evidence:
    """What the lessons near a question say.

    Attributes:
        clues: (3, categories): the ridge score, then minus the log of the squared distance to the nearest lesson,
            by shape and size, and by colour and picture.
        spreads: Each category's `spread` by shape and size.
        variety: How many lessons each has, where near-duplicates count as one. The more, the nearer one should be.
    """

    names: list[str]
    clues: Array
    spreads: Array
    variety: Array

    def probabilities(self, calibration: Calibration, tolerance: float = 1.0) -> Array:
        """Of each category. What they leave of 1 is the probability of something never taught."""
        ridge, geometry, looks = self.clues
        # Looks only decide between categories whose geometry fits about equally well.
        rivalry = 1 / (1 + np.exp(RIVALRY_STEEPNESS * (geometry.max() - geometry - np.log(RIVAL_RATIO))))
        logits = calibration.ridge_gain * ridge + calibration.geometry_gain * geometry
        chances = softmax(logits + calibration.looks_gain * rivalry * (looks - looks[geometry.argmax()]))
        # Looks play little part here, so that a red mug vouches for a white one.
        strange = strangeness(np.exp(-geometry), self.spreads, tolerance * calibration.reach)
        against = calibration.doubt + calibration.steepness * strange + calibration.variety_gain * np.log(self.variety)
        return chances / (1 + np.exp(against - calibration.support_gain * ridge))
