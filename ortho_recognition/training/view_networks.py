"""Train an autoencoder, or 3D_DEN's custom MobileNetV2, on the orthographic views of object clouds."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.io.messages.images import encode_image
from ortho_recognition.recognition.encoders.autoencoder import prepared
from ortho_recognition.recognition.encoders.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN
from ortho_recognition.recognition.model_settings import AutoencoderSettings
from ortho_recognition.recognition.models import DEN_VIEW_SIZE
from ortho_recognition.recognition.views.projection import three_views
from ortho_recognition.training.autoencoders import Autoencoder
from ortho_recognition.training.loop import History, fit, save_weights

Examples = Iterable[tuple[str, ObjectCloud]]


def train_autoencoder(
    model: str, settings: AutoencoderSettings, examples: Examples, epochs: int, seed: int, folder: Path, resume: bool
) -> History:
    """Writes MODEL.safetensors, a checkpoint, and pictures of the loss and of reconstructions. Labels go unused."""
    views = prepared(
        np.concatenate([three_views(cloud, settings.view_size) for _, cloud in examples])[:, None], settings
    )
    torch.manual_seed(seed)
    network = Autoencoder(model, settings)
    job = {"model": model, "epochs": epochs, "seed": seed, "batch_size": 64, **dataclasses.asdict(settings)}
    job["learning_rate"] = 1e-3 if model == "dense_ae" else 3e-3
    history = _train(network, views, np.zeros(len(views), int), job, folder, resume, kept=("encoder.", "code."))
    shown = views[np.linspace(0, len(views) - 1, 16).astype(int)]
    with torch.no_grad():
        rebuilt = (255 * network(torch.from_numpy(shown) / 255)).to(torch.uint8).numpy()
    sheet = np.vstack([np.hstack(list(row[:, 0])) for row in (shown, rebuilt)])
    (folder / f"{model}-reconstructions.png").write_bytes(encode_image(sheet, ".png"))
    return history


def train_custom_mobilenet(examples: Examples, epochs: int, seed: int, folder: Path, resume: bool) -> History:
    """From random weights, to classify the examples, with the three views as the channels of one image."""
    import timm

    categories, views = zip(
        *((category, three_views(cloud, DEN_VIEW_SIZE)) for category, cloud in examples), strict=True
    )
    names, labels = np.unique(categories, return_inverse=True)
    if len(names) < 2:
        raise InputError("den_custom learns from labels, so its dataset needs at least two categories")
    torch.manual_seed(seed)
    network: Any = timm.create_model("mobilenetv2_100", num_classes=len(names))

    def losses(images: torch.Tensor, truth: torch.Tensor, _progress: float) -> dict[str, torch.Tensor]:
        normalised = (255 * images - images.new_tensor(IMAGENET_MEAN)) / images.new_tensor(IMAGENET_DEVIATION)
        return {"cross_entropy": torch.nn.functional.cross_entropy(network(normalised), truth)}

    network.losses = losses
    job = {"model": "den_custom", "epochs": epochs, "seed": seed, "batch_size": 32, "learning_rate": 2e-3}
    return _train(network, np.stack(views), labels, job, folder, resume, kept=("conv_", "bn", "blocks."))


def _train(
    network: Any, images: Array, labels: Array, job: dict[str, Any], folder: Path, resume: bool, kept: tuple[str, ...]
) -> History:
    folder.mkdir(parents=True, exist_ok=True)
    name, job = job["model"], job | {"images": len(images)}
    history = fit(network, images, labels, job, folder / f"{name}-checkpoint.safetensors", resume)
    tensors = {key: tensor.half() for key, tensor in network.state_dict().items() if key.startswith(kept)}
    save_weights(tensors, folder / f"{name}.safetensors", job)
    axes = (figure := Figure(layout="constrained")).subplots()
    for term in history[0]:
        axes.plot(range(1, len(history) + 1), [epoch[term] for epoch in history], marker=".", label=term)
    axes.set(xlabel="epoch", ylabel="loss", yscale="log", title=name)
    axes.legend()
    figure.savefig(folder / f"{name}-loss.png")
    return history
