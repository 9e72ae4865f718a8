"""The table of models. Each is an encoder and a learner."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points

from ortho_recognition.core.errors import InputError, require_type, unknown_choice
from ortho_recognition.core.plugins import load_named
from ortho_recognition.core.weight_files import MOBILENET, VGG16, fingerprint, pretrained_file, trained_file
from ortho_recognition.recognition.encoders import backbones
from ortho_recognition.recognition.encoders.autoencoder import LatentNetwork
from ortho_recognition.recognition.encoders.base import CheckedEncoder, Encoder
from ortho_recognition.recognition.encoders.fusion import FusionEncoder
from ortho_recognition.recognition.encoders.view_encoders import (
    BlurredStackEncoder,
    EachViewEncoder,
    MirroredViewsEncoder,
    StackedViewsEncoder,
)
from ortho_recognition.recognition.fusion_weights import FusionWeights
from ortho_recognition.recognition.learners.base import Learner
from ortho_recognition.recognition.learners.den import Den
from ortho_recognition.recognition.learners.den_tasks import PAPER, TUNED, DenRecipe
from ortho_recognition.recognition.learners.fusion_learner import FusionLearner
from ortho_recognition.recognition.learners.local_ridge import LocalRidge
from ortho_recognition.recognition.model_settings import AUTOENCODERS, ModelSettings
from ortho_recognition.recognition.unknown_rule import UnknownRule

ENTRY_POINTS = "ortho_recognition.models"
SAME_OBJECT = 0.2  # of the distance at which a category turns unknown
VIEWS_VERSION = "views3"  # raise it when the object frame or the projection changes, to void cached features
ORTHOGRAPHICNET_VIEW_SIZE = 64
DEN_VIEW_SIZE = 128


def _local_ridge(_: ModelSettings, unknown: UnknownRule) -> Learner:
    return LocalRidge(unknown.tolerance)


@dataclass(frozen=True)
class Model:
    """How to make an encoder, and a learner for its features: by default, local kernel ridge with the unknown rule."""

    encoder: Callable[[ModelSettings], Encoder]
    learner: Callable[[ModelSettings, UnknownRule], Learner] = _local_ridge


def _each_view_mobilenet(size: int) -> Callable[[ModelSettings], Encoder]:
    def build(settings: ModelSettings) -> Encoder:
        file = pretrained_file(MOBILENET, settings.weights_folder)
        key = f"{VIEWS_VERSION} each {size} {settings.pooling} {fingerprint(file)}"
        return EachViewEncoder(key, backbones.mobilenet(file, channels=1), size, settings.pooling)

    return build


def autoencoder(name: str, settings: ModelSettings, view_size: int | None = None) -> EachViewEncoder:
    """Views are drawn at `view_size`, by default the size that the autoencoder was trained at."""
    network = LatentNetwork(file := trained_file(f"{name}.safetensors", settings.weights_folder))
    size = view_size or network.settings.view_size
    key = f"{VIEWS_VERSION} mirrored {size} {settings.pooling} {fingerprint(file)}"
    return MirroredViewsEncoder(key, network, size, settings.pooling)


def _stacked_views(name: str, settings: ModelSettings) -> Encoder:
    folder, vgg = settings.weights_folder, name == "den_vgg16"
    if name == "den_custom":
        file = trained_file("den_custom.safetensors", folder)
    else:
        file = pretrained_file(VGG16 if vgg else MOBILENET, folder)
    network = (backbones.vgg16 if vgg else backbones.mobilenet)(file, 3)
    stack = BlurredStackEncoder if name == "den_paper" else StackedViewsEncoder
    return stack(f"{VIEWS_VERSION} stacked {DEN_VIEW_SIZE} {fingerprint(file)}", network, DEN_VIEW_SIZE)


def _fusion_encoder(settings: ModelSettings) -> Encoder:
    return FusionEncoder(settings.weights_folder, FusionWeights.read(settings.weights_folder).nuisances)


def _fusion_learner(settings: ModelSettings, _: UnknownRule) -> Learner:
    weights = FusionWeights.read(settings.weights_folder)
    return FusionLearner(weights.rule, weights.same_object)


def _neighbours(settings: ModelSettings, unknown: UnknownRule) -> Learner:
    # SciPy's distances take a fifth of a second to import, which the default model can do without.
    from ortho_recognition.recognition.learners.neighbours import NearestNeighbours

    return NearestNeighbours(settings.distance, settings.k, unknown.tolerance)


def _den(recipe: DenRecipe) -> Callable[[ModelSettings, UnknownRule], Learner]:
    return lambda _, unknown: Den(recipe, unknown.tolerance)


MODELS = {
    "fusion": Model(_fusion_encoder, _fusion_learner),
    "orthographicnet": Model(_each_view_mobilenet(ORTHOGRAPHICNET_VIEW_SIZE), _neighbours),
    **{name: Model(partial(autoencoder, name), _neighbours) for name in AUTOENCODERS},
    "den": Model(_each_view_mobilenet(DEN_VIEW_SIZE), _den(TUNED)),
    "den_paper": Model(partial(_stacked_views, "den_paper"), _den(PAPER)),
    "den_vgg16": Model(partial(_stacked_views, "den_vgg16"), _den(TUNED)),
    "den_custom": Model(partial(_stacked_views, "den_custom"), _den(TUNED)),
}


def find_model(name: str) -> Model:
    """One of ours, one that an installed package has registered, or one named as 'package.module:name'."""
    if name in MODELS:
        return MODELS[name]
    registered = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
    if name not in registered and ":" not in name:
        raise unknown_choice("model", name, [*MODELS, *registered, "or your own, as package.module:name"])
    model = load_named(registered.get(name, name), "model")
    require_type(model, Model, f"define {name} as Model(encoder, learner)")
    return model


def build_encoder(settings: ModelSettings) -> Encoder:
    encoder = find_model(settings.model).encoder(settings)
    return encoder if settings.model in MODELS or isinstance(encoder, FusionEncoder) else CheckedEncoder(encoder)


def build_learner(settings: ModelSettings, encoder: Encoder) -> Learner:
    unknown = UnknownRule(encoder, settings.weights_folder)
    learner = find_model(settings.model).learner(settings, unknown)
    require_type(learner, Learner, "a model's learner must be a subclass of ortho_recognition.Learner")
    if not isinstance(encoder, FusionEncoder):
        learner.same_object = SAME_OBJECT * unknown.tolerance**0.5
    elif isinstance(learner, LocalRidge):
        raise InputError("the default learner needs finite features, and fusion's lack parts: give it a learner")
    return learner
