"""What a user may set about recognition. Light to import, since the command line's help needs it."""

from dataclasses import dataclass
from pathlib import Path

from ortho_recognition.core.settings import Settings, setting
from ortho_recognition.core.weight_files import weights_folder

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
    model: str = setting(DEFAULT_MODEL, f"One of {', '.join(MODEL_NAMES)}; or your own, as package.module:name")
    weights: str = setting("", "Folder of trained files; each one there replaces the shipped or downloaded one")
    pooling: str = setting(
        "concatenate", "How the three views' features become one", choices=("max", "average", "concatenate")
    )
    distance: str = setting("cosine", "Distance for the nearest-neighbour models")
    k: int = setting(1, "Neighbours that vote in the nearest-neighbour models", (1, 1000))
    budget: int = setting(20_000, "Most lessons in use at once; the rest stay on disk", (1, 1_000_000))
    nouns: str = setting("", "A text file of your own names to suggest, one a line")

    @property
    def weights_folder(self) -> Path | None:
        return weights_folder(self.weights)


@dataclass(frozen=True)
class AutoencoderSettings(Settings):
    latent_size: int = setting(32, "Length of one view's code", choices=(2, 8, 32, 64))
    view_size: int = setting(64, "Pixels to a side of a view", choices=(32, 64, 96))
    cleaning: str = setting("erosion", "What is done to a view before it is encoded", choices=("erosion", "opening"))
