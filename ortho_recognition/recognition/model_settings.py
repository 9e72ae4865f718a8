"""What a user may set about recognition. Light to import, since the command line's help needs it."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ortho_recognition.errors import InputError
from ortho_recognition.settings import Settings, setting

MODEL_NAMES = (
    "fusion",
    "orthographicnet",
    "vae",
    "dense_ae",
    "conv_ae",
    "aae",
    "den",
    "den_paper",
    "den_vgg16",
    "den_custom",
)
AUTOENCODERS = ("dense_ae", "conv_ae", "vae", "aae")
DEFAULT_MODEL = "fusion"


@dataclass(frozen=True)
class ModelSettings(Settings):
    model: str = setting(DEFAULT_MODEL, "The encoder and its learner", choices=MODEL_NAMES)
    weights: str = setting("", "Folder of weights to use instead of the shipped and downloaded ones")
    pooling: str = setting(
        "concatenate", "How the three views' features become one", choices=("max", "average", "concatenate")
    )
    distance: str = setting("cosine", "Distance for the nearest-neighbour models")
    k: int = setting(1, "Neighbours that vote in the nearest-neighbour models", (1, 1000))
    budget: int = setting(20_000, "Most lessons in use at once; the rest stay on disk", (1, 1_000_000))

    @property
    def weights_folder(self) -> Path | None:
        return Path(self.weights).expanduser() if self.weights else None


@dataclass(frozen=True)
class AutoencoderSettings(Settings):
    latent_size: int = setting(32, "Length of one view's code", choices=(2, 8, 32, 64))
    view_size: int = setting(64, "Pixels to a side of a view", choices=(32, 64, 96))
    cleaning: str = setting("erosion", "What is done to a view before it is encoded", choices=("erosion", "opening"))


@dataclass(frozen=True)
class MemorySettings(Settings):
    memory: str = setting("", "The memory file; by default memory.sqlite in the user's data directory")

    @property
    def path(self) -> Path:
        default = platformdirs.user_data_path("ortho_recognition") / "memory.sqlite"
        return Path(self.memory).expanduser() if self.memory else default

    def existing_path(self) -> Path | None:
        """None while nothing has been taught to the default memory. A named file that is absent is a typo."""
        if self.memory and not self.path.is_file():
            raise InputError(f"there is no memory file {self.path}")
        return self.path if self.path.is_file() else None
