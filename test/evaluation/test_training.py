import numpy as np
import pytest
import torch
from helpers import KINDS, ortho_json, refusal, views
from safetensors.torch import load_file as load_tensors

from ortho_recognition import Recognizer
from ortho_recognition.perception.segmenter import Segmenter
from ortho_recognition.recognition.encoders.autoencoder import prepared
from ortho_recognition.recognition.model_settings import AUTOENCODERS, AutoencoderSettings
from ortho_recognition.recognition.views.projection import mirrored_views
from ortho_recognition.training import loop
from ortho_recognition.training.autoencoders import ADVERSARIAL_WEIGHT, Autoencoder
from ortho_recognition.training.view_networks import train_autoencoder, train_custom_mobilenet

EXAMPLES = [(kind, cloud) for kind in KINDS for cloud in views(kind, 8)]
SMALL = AutoencoderSettings(8, 32, "opening")


@pytest.mark.parametrize("model", AUTOENCODERS)
def test_an_autoencoder_learns_and_is_served_as_it_was_trained(model, tmp_path):
    history = train_autoencoder(model, SMALL, EXAMPLES * 2, 30, 0, tmp_path, resume=False)
    assert history[-1]["reconstruction"] < 0.8 * history[0]["reconstruction"]
    network, cloud = Autoencoder(model, SMALL), EXAMPLES[0][1]
    network.load_state_dict(load_tensors(tmp_path / f"{model}.safetensors"), strict=False)
    images = torch.from_numpy(prepared(mirrored_views(cloud, 32).reshape(12, 1, 32, 32), SMALL)) / 255
    codes = network.encode(images).detach().numpy().reshape(4, 3, -1)
    served = Recognizer(model=model, weights=tmp_path).encode([cloud])[0]
    assert np.allclose(served, np.hstack([codes.mean(axis=0), codes.std(axis=0)]).ravel(), atol=1e-3)


def test_the_adversarial_encoder_holds_its_own_against_the_discriminator(tmp_path):
    history = train_autoencoder("aae", AutoencoderSettings(32, 32), EXAMPLES * 2, 80, 0, tmp_path, resume=False)
    guessing = ADVERSARIAL_WEIGHT * 2 * np.log(2)
    assert np.mean([epoch["discriminator"] for epoch in history[-10:]]) > 0.4 * guessing


@pytest.mark.parametrize("model", ["vae", "aae"])
def test_a_resumed_run_ends_as_an_unbroken_one(model, tmp_path, monkeypatch):
    whole, save = train_autoencoder(model, SMALL, EXAMPLES, 4, 3, tmp_path / "whole", resume=False), loop._save

    def save_then_stop(*arguments):
        save(*arguments)
        if len(arguments[-1]) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_save", save_then_stop)
    with pytest.raises(KeyboardInterrupt):
        train_autoencoder(model, SMALL, EXAMPLES, 4, 3, tmp_path / "broken", resume=False)
    assert train_autoencoder(model, SMALL, EXAMPLES, 4, 3, tmp_path / "broken", resume=True) == whole


def test_the_command_trains_on_the_users_own_clouds(dataset, tmp_path):
    options = ("train", "conv_ae", dataset, "--generated", 0, "--epochs", 1, "--output", tmp_path)
    assert ortho_json(*options)["epochs"] == 1
    assert {"conv_ae-loss.png", "conv_ae-reconstructions.png"} < {file.name for file in tmp_path.iterdir()}
    assert "latent_size was 32" in refusal(*options, "--resume", "--latent-size", 2)


def test_the_custom_backbone_is_served(tmp_path):
    train_custom_mobilenet(EXAMPLES[::2], 1, 0, tmp_path, resume=False)
    assert Recognizer(model="den_custom", weights=tmp_path).encode(views("mug", 1)).shape == (1, 1280)


def test_a_freshly_trained_segmenter_finds_objects(tmp_path):
    from helpers import lineup

    ortho_json("train", "segmenter", "--generated", 15, "--epochs", 20, "--output", tmp_path)
    segmenter = Segmenter(weights=tmp_path)
    assert 3 <= len(segmenter.segment(lineup()[0].frame()).objects) <= 5
