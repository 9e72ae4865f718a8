"""The table of models. Each is an encoder and a learner."""

from collections.abc import Callable

from ortho_recognition.core.weight_files import MOBILENET, VGG16, fingerprint, pretrained_file, trained_file
from ortho_recognition.recognition.encoders import backbones
from ortho_recognition.recognition.encoders.autoencoder import LatentNetwork
from ortho_recognition.recognition.encoders.base import Encoder
from ortho_recognition.recognition.encoders.fusion import FusionEncoder
from ortho_recognition.recognition.encoders.view_encoders import (
    EachViewEncoder,
    MirroredViewsEncoder,
    StackedViewsEncoder,
)
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.den import Den
from ortho_recognition.recognition.learners.den_tasks import PAPER, TUNED, DenRecipe
from ortho_recognition.recognition.learners.evidence import Calibration
from ortho_recognition.recognition.learners.familiarity import calibration
from ortho_recognition.recognition.learners.local_ridge import LocalRidge
from ortho_recognition.recognition.model_settings import ModelSettings

VIEWS_VERSION = "views2"  # raise it when the object frame or the projection changes, to void cached features
ORTHOGRAPHICNET_VIEW_SIZE = 64
DEN_VIEW_SIZE = 128


def _each_view_mobilenet(size: int) -> Callable[[ModelSettings], Encoder]:
    def build(settings: ModelSettings) -> Encoder:
        file = pretrained_file(MOBILENET, settings.weights_folder)
        key = f"{VIEWS_VERSION} each {size} {settings.pooling} {fingerprint(file)}"
        return EachViewEncoder(key, backbones.mobilenet(file, channels=1), size, settings.pooling)

    return build


def autoencoder(settings: ModelSettings, view_size: int | None = None) -> EachViewEncoder:
    """Views are drawn at `view_size`, by default the size that the autoencoder was trained at."""
    network = LatentNetwork(file := trained_file(f"{settings.model}.safetensors", settings.weights_folder))
    size = view_size or network.settings.view_size
    key = f"{VIEWS_VERSION} mirrored {size} {settings.pooling} {fingerprint(file)}"
    return MirroredViewsEncoder(key, network, size, settings.pooling)


def _stacked_views(settings: ModelSettings) -> Encoder:
    folder, vgg = settings.weights_folder, settings.model == "den_vgg16"
    file = (
        trained_file("den_custom.safetensors", folder)
        if settings.model == "den_custom"
        else pretrained_file(VGG16 if vgg else MOBILENET, folder)
    )
    network = (backbones.vgg16 if vgg else backbones.mobilenet)(file, 3)
    return StackedViewsEncoder(f"{VIEWS_VERSION} stacked {DEN_VIEW_SIZE} {fingerprint(file)}", network, DEN_VIEW_SIZE)


def _fusion_encoder(settings: ModelSettings) -> Encoder:
    return FusionEncoder(pretrained_file(MOBILENET, settings.weights_folder))


def _local_ridge(_: ModelSettings) -> Learner:
    return LocalRidge(Calibration(**calibration()["fusion"]))


def _neighbours(settings: ModelSettings) -> Learner:
    # SciPy's distances take a fifth of a second to import, which the default model can do without.
    from ortho_recognition.recognition.learners.neighbours import NearestNeighbours

    return NearestNeighbours(settings.distance, settings.k, calibration()[settings.model][settings.pooling])


def _den(recipe: DenRecipe) -> Callable[[ModelSettings], Learner]:
    return lambda settings: Den(recipe, calibration()[settings.model][settings.pooling])


MODELS: dict[str, tuple[Callable[[ModelSettings], Encoder], Callable[[ModelSettings], Learner]]] = {
    "fusion": (_fusion_encoder, _local_ridge),
    "orthographicnet": (_each_view_mobilenet(ORTHOGRAPHICNET_VIEW_SIZE), _neighbours),
    "vae": (autoencoder, _neighbours),
    "dense_ae": (autoencoder, _neighbours),
    "conv_ae": (autoencoder, _neighbours),
    "aae": (autoencoder, _neighbours),
    "den": (_each_view_mobilenet(DEN_VIEW_SIZE), _den(TUNED)),
    "den_paper": (_stacked_views, _den(PAPER)),
    "den_vgg16": (_stacked_views, _den(TUNED)),
    "den_custom": (_stacked_views, _den(TUNED)),
}


def build_encoder(settings: ModelSettings) -> Encoder:
    return MODELS[settings.model][0](settings)


def build_learner(settings: ModelSettings) -> Learner:
    return MODELS[settings.model][1](settings)
