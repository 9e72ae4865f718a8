"""The file of everything that was fitted for `fusion`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.weight_files import read_tensors, trained_file

FUSION_FILE = "fusion.safetensors"


class FusionWeights(NamedTuple):
    """What `FusionEncoder` and `FusionLearner` take under these names."""

    nuisances: Array
    rule: dict[str, Array]
    same_object: Array

    @classmethod
    def read(cls, folder: Path | None) -> "FusionWeights":
        arrays = read_tensors(trained_file(FUSION_FILE, folder), "nuisances", "same_object")
        return cls(arrays.pop("nuisances").astype(np.float32), same_object=arrays.pop("same_object"), rule=arrays)

    def write(self, file: Path) -> None:
        arrays = self.rule | {"nuisances": self.nuisances.astype(np.float16), "same_object": self.same_object}
        file.write_bytes(safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in arrays.items()}))
