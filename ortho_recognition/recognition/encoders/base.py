"""What every encoder offers."""

from collections.abc import Sequence
from typing import Protocol

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud


class Encoder(Protocol):
    key: str
    """Changes whenever the features would, since it names their cache."""

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        """(len(clouds), D) float32. A cloud's features do not depend on the rest of its batch."""
