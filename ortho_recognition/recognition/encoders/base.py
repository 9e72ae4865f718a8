"""What every encoder offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError


class Encoder(Protocol):
    """One that also has `takes_photos = True` is given views with no points."""

    key: str
    """Changes whenever the features would, since it names their cache."""

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        """(len(clouds), D) float32. A cloud's features do not depend on the rest of its batch."""


def encode_as_stored(encoder: Encoder, clouds: Sequence[ObjectCloud]) -> Array:
    """The features that these views will have once they are lessons."""
    if any(cloud.is_photo for cloud in clouds) and not getattr(encoder, "takes_photos", False):
        raise InputError("this model needs depth, and a photo has none: use the default")
    return encoder.encode([cloud.as_stored() for cloud in clouds])


class CheckedEncoder:
    """Someone else's encoder, whose mistakes are refused before they reach a lesson."""

    def __init__(self, encoder: Encoder) -> None:
        if not isinstance(getattr(encoder, "key", None), str) or not hasattr(encoder, "encode"):
            raise InputError(f"an encoder needs a text `key` and a method `encode`; {type(encoder).__name__} lacks one")
        self._encoder, self.takes_photos = encoder, getattr(encoder, "takes_photos", False)
        self.key = f"{type(encoder).__qualname__} {encoder.key}"

    def encode(self, clouds: Sequence[ObjectCloud]) -> Array:
        features = np.array(self._encoder.encode(clouds), np.float32)
        if features.ndim != 2 or len(features) != len(clouds) or not np.isfinite(features).all():
            raise InputError(
                f"the encoder {self.key!r} must give one row of finite numbers for each of {len(clouds)} objects, "
                f"but gave shape {features.shape}, with {np.count_nonzero(~np.isfinite(features))} that are not finite"
            )
        return features
