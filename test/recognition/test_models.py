import subprocess
import sys

import numpy as np
import pytest
from helpers import KINDS, eventually, views

from ortho_recognition import ObjectCloud, OrthoError, Recognizer
from ortho_recognition.core.weight_files import MOBILENET, SHIPPED, pretrained_file
from ortho_recognition.recognition.model_settings import MODEL_NAMES

OFFLINE_MODELS = [model for model in MODEL_NAMES if model != "den_vgg16"]  # whose weights are half a gigabyte


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    file = tmp_path_factory.mktemp("memory") / "memory.sqlite"
    with Recognizer(file) as recognizer:
        for kind in KINDS[:3]:
            recognizer.teach(views(kind, 8), kind)
    return file


@pytest.mark.parametrize("model", OFFLINE_MODELS)
def test_every_model_works_on_a_memory_that_another_was_taught(taught, model):
    with Recognizer(taught, model) as recognizer:
        answers = [(recognizer.ask(cloud), kind) for kind in KINDS[:3] for cloud in views(kind, 4, seed=1)]
        assert sum(answer.best_guess == kind for answer, kind in answers) >= 10
        assert sum(answer.category == kind for answer, kind in answers) >= 7
        assert all(0 <= sum(score for _, score in answer.ranking) <= 1.0001 for answer, _ in answers)


@pytest.mark.parametrize("model", ["fusion", "orthographicnet", "vae", "den"])
def test_one_lesson_of_one_category_does_not_name_everything(model):
    recognizer, bottle = Recognizer(model=model), views("bottle", 1)[0]
    assert recognizer.ask(bottle).category is None
    recognizer.teach(bottle, "bottle")
    assert recognizer.ask(bottle).category == "bottle" and recognizer.ask(views("plate", 1)[0]).category is None
    recognizer.teach(views("bowl", 1), "bowl")
    assert recognizer.correct(bottle, "flask") == 1 and recognizer.ask(bottle).category == "flask"
    recognizer.forget("flask")
    assert recognizer.ask(bottle).category is None


@pytest.mark.parametrize("model", ["fusion", "orthographicnet"])
def test_features_do_not_depend_on_their_batch(model):
    recognizer, clouds = Recognizer(model=model), views("mug", 8)
    assert np.array_equal(recognizer.encode(clouds), np.vstack([recognizer.encode([cloud]) for cloud in clouds]))


def test_an_autoencoder_describes_a_mirror_image_alike():
    [mug], [bowl] = views("mug", 1), views("bowl", 1)
    across = np.cross(mug.up, (1, 0, 0))
    mirrored = mug.points - 2 * np.outer(mug.points @ across, across) / (across @ across)
    clouds = [ObjectCloud(points, up=mug.up) for points in (mug.points, mirrored)]
    own, mirror, other = Recognizer(model="vae").encode([*clouds, bowl])
    assert np.linalg.norm(own - mirror) < 0.02 * np.linalg.norm(own - other)


def test_den_trains_in_the_background_and_a_restart_keeps_its_network(tmp_path):
    file, bowl = tmp_path / "memory.sqlite", views("bowl", 1, seed=1)[0]
    with Recognizer(file, "den", train_in_background=True) as recognizer:
        for kind in ("bottle", "bowl"):
            recognizer.teach(views(kind, 8), kind)
        eventually(lambda: recognizer.ask(bowl).category == "bowl")
        recognizer.teach(views("box", 8), "box")
        assert recognizer.ask(bowl).category == "bowl"
        eventually(lambda: len(recognizer.ask(bowl).ranking) == 3)
        before = recognizer.ask(bowl)
    with Recognizer(file, "den", train_in_background=True) as restarted:
        assert restarted.ask(bowl) == before


def test_our_mobilenet_graph_equals_timms():
    import timm
    import torch
    from safetensors.torch import load_file

    from ortho_recognition.recognition.encoders import backbones

    file, images = pretrained_file(MOBILENET, None), np.random.default_rng(0).integers(0, 256, (2, 3, 96, 96), np.uint8)
    reference = timm.create_model("mobilenetv2_100").eval()
    reference.load_state_dict(load_file(file))
    with torch.no_grad():
        maps = reference.forward_features(
            torch.from_numpy((images - backbones.IMAGENET_MEAN) / backbones.IMAGENET_DEVIATION)
        )
    assert np.allclose(backbones.mobilenet(file, 3)(images), maps.mean((2, 3)), atol=1e-3)


def test_our_vgg16_graph_equals_torchvisions(tmp_path):
    import torch
    from safetensors.torch import save_file
    from torchvision.models.vgg import cfgs, make_layers

    from ortho_recognition.recognition.encoders import backbones

    torch.manual_seed(0)
    reference, images = make_layers(cfgs["D"]), np.random.default_rng(0).integers(0, 256, (1, 3, 128, 128), np.uint8)
    save_file({f"features.{name}": value for name, value in reference.state_dict().items()}, tmp_path / "vgg")
    with torch.no_grad():
        maps = reference(torch.from_numpy((images - backbones.IMAGENET_MEAN) / backbones.IMAGENET_DEVIATION))
    assert np.allclose(
        backbones.vgg16(tmp_path / "vgg", 3)(images), torch.nn.functional.avg_pool2d(maps, 2).flatten(1), atol=1e-5
    )


def test_weights_come_from_a_named_folder(tmp_path):
    with pytest.raises(OrthoError, match="holds no weights"):
        Recognizer(weights=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"\x80\x04not tensors")
    with pytest.raises(OrthoError, match="not a safetensors file"):
        Recognizer(weights=tmp_path)
    (tmp_path / "model.safetensors").write_bytes(pretrained_file(MOBILENET, None).read_bytes())
    assert np.array_equal(Recognizer(weights=tmp_path).encode(views("mug", 1)), Recognizer().encode(views("mug", 1)))


def test_refusals_name_their_cause():
    with pytest.raises(OrthoError, match="choose from: fusion"):
        Recognizer(model="resnet")
    with pytest.raises(OrthoError, match="choose from: euclidean"):
        Recognizer(model="vae", distance="far")
    with pytest.raises(OrthoError, match="too few points"):
        Recognizer().teach(ObjectCloud(np.random.default_rng(0).random((5, 3))), "glass")
    with pytest.raises(OrthoError, match="expected ObjectCloud"):
        Recognizer().teach(np.ones((50, 3)), "cup")


def test_the_core_needs_neither_ros_nor_pytorch():
    program = (
        "import sys; sys.modules.update(rclpy=None, torch=None, sensor_msgs=None)\n"
        "from ortho_recognition import *\nfrom ortho_recognition.simulation.scenes import lineup\n"
        "print(len(Pipeline(Recognizer()).process(lineup(['mug', 'can'], 0, 1)[0].frame())))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "2\n"


def test_retrained_weights_get_an_unknown_threshold_of_their_own(tmp_path):
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file

    tensors = load_file(SHIPPED / "vae.safetensors")
    tensors["code.bias"] = tensors["code.bias"] + 30  # every code is now near every other, for its length
    save_file(tensors, tmp_path / "vae.safetensors", safe_open(SHIPPED / "vae.safetensors", "numpy").metadata())
    recognizer = Recognizer(model="vae", weights=tmp_path)
    recognizer.teach(views("bottle", 3), "bottle")
    assert [recognizer.ask(views(kind, 1, seed=1)[0]).category for kind in ("bottle", "plate")] == ["bottle", None]
