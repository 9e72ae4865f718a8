"""Crops, photos, and what DINOv2 makes of them."""

import numpy as np
import pytest
import safetensors.numpy
import trimesh
from helpers import body, kinect, shoot, views
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ortho_recognition import ObjectCloud, OrthoError, Photo, Recognizer, Segmenter
from ortho_recognition.core.weight_files import DINOV2, MOBILENET, pretrained_file
from ortho_recognition.datasets.dataset import Dataset
from ortho_recognition.datasets.importing import import_lessons
from ortho_recognition.recognition.encoders import backbones, dinov2, looks


def test_our_integer_dinov2_agrees_with_timms():
    import timm
    import torch
    from safetensors.torch import load_file

    file, crop = pretrained_file(DINOV2, None), np.array(Image.fromarray(views("mug", 1)[0].crop).resize((112, 112)))
    reference = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    reference.load_state_dict(load_file(file))
    with torch.no_grad():
        image = (crop.transpose(2, 0, 1) - backbones.IMAGENET_MEAN) / backbones.IMAGENET_DEVIATION
        tokens = reference.forward_features(torch.from_numpy(image))[0].numpy()
    ours = dinov2.Dinov2(file)(crop, np.ones((112, 112), bool))
    for own, theirs in zip(ours, (tokens[0], tokens[1:].mean(axis=0)), strict=True):
        assert np.corrcoef(own, theirs)[0, 1] > 0.95


@given(st.integers(1, 256), st.integers(1, 256), st.floats(0, 1), st.integers(0, 9))
def test_any_mask_gets_a_bounded_number_of_patches(height, width, filled, seed):
    mask = np.random.default_rng(seed).random((height, width)) < filled
    mask[0, 0] = True
    crop = np.zeros((height, width, 3), np.uint8)
    for shown in ((crop, looks.without_holes(mask)), looks.turned(crop, mask, 30 * seed)):
        patches, places, cover = dinov2.object_patches(*shown)
        assert 0 < len(patches) == len(cover) <= dinov2.PATCHES and np.abs(places).max() < 1 and cover.sum() > 0


def test_a_crop_has_the_cameras_resolution_up_to_a_limit():
    for distance, box in ((1.2, body("box")), (0.45, body("box"))):
        rgbd = shoot([box], kinect(distance=distance))
        cloud = Segmenter().segment(rgbd.frame()).objects[0]
        if distance > 1:
            assert cloud.mask.sum() == pytest.approx((rgbd.labels > 0).sum(), rel=0.15)
        else:
            assert max(cloud.mask.shape) == 224


def test_the_largest_and_noisiest_lesson_stays_under_60_kb_with_its_features():
    rng = np.random.default_rng(0)
    cloud = ObjectCloud(
        rng.random((9000, 3)) / 9,
        rng.integers(0, 256, (9000, 3), np.uint8),
        (0, 0, 1),
        crop=rng.integers(0, 256, (224, 224, 3), np.uint8),
        mask=np.hypot(*np.indices((224, 224)) - 112) < 100,
    )
    features = Recognizer().encode([cloud])
    assert np.array_equal(features, features.astype(np.float16), equal_nan=True)
    assert len(safetensors.numpy.save(cloud.packed)) + 2 * features.size < 60_000
    assert cloud.as_stored().digest == cloud.digest and np.array_equal(cloud.as_stored().mask, cloud.mask)


def test_a_lesson_with_a_small_picture_works_beside_larger_ones():
    recognizer = Recognizer()
    for kind, side in (("mug", 64), ("box", None), ("bottle", 64), ("bowl", None)):
        cloud = views(kind, 2)[0]
        small = {name: np.array(Image.fromarray(getattr(cloud, name)).resize((64, 64))) for name in ("crop", "mask")}
        recognizer.teach(ObjectCloud(**cloud.arrays() | (small if side else {})), kind)
    assert all(recognizer.ask(views(kind, 2)[0]).category == kind for kind in ("mug", "box", "bottle", "bowl"))


def test_photos_as_people_save_them_teach_alike(tmp_path):
    cloud = Segmenter().segment(shoot([body("teapot")], kinect(distance=0.6)).frame()).objects[0]
    picture, mask = Image.fromarray(cloud.crop), Image.fromarray(cloud.mask)
    (folder := tmp_path / "teapot").mkdir()
    picture.save(folder / "plain.png")
    mask.save(folder / "plain-mask.png")
    Image.merge("RGBA", (*picture.split(), mask.convert("L"))).save(folder / "cut out.PNG")
    (sideways := Image.Exif())[0x0112] = 6
    picture.resize((20 * picture.width, 20 * picture.height)).rotate(90, expand=True).save(
        folder / "phone.JPG", exif=sideways
    )
    mask.resize((20 * mask.width, 20 * mask.height)).convert("RGB").save(folder / "phone_mask.png")
    dataset, recognizer = Dataset(tmp_path), Recognizer()
    names, photos = zip(*dataset.examples(), strict=True)
    features = np.nan_to_num(recognizer.encode(photos))
    assert (
        names == ("teapot",) * 3 and not dataset.skipped and np.square(features - features[0]).sum(axis=1).max() < 0.3
    )
    recognizer.teach(photos[1], "teapot")
    assert recognizer.ask(cloud).category == "teapot" and recognizer.ask(views("box", 1)[0]).category is None
    assert recognizer.ask(ObjectCloud(cloud.points, up=cloud.up)).ranking == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((50, 50), np.uint8),), "RGB"),
        ((np.zeros((50, 50, 3)),), "uint8"),
        ((np.zeros((50, 50, 3), np.uint8), np.zeros((50, 50))), "mask is empty"),
        ((np.zeros((50, 50, 3), np.uint8), np.ones((5, 50))), "mask has shape"),
    ],
)
def test_a_bad_photo_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(OrthoError, match=cause):
        Photo(*arguments)


def test_a_damaged_cached_network_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    weights, images = pretrained_file(MOBILENET, None), np.full((1, 1, 32, 32), 99, np.uint8)
    first = backbones.mobilenet(weights, 1, 2)(images)
    [file] = tmp_path.glob("ortho_recognition/networks/*")
    whole = file.read_bytes()
    file.write_bytes(whole[:-999] + bytes(999))
    assert np.array_equal(backbones.mobilenet(weights, 1, 2)(images), first) and file.read_bytes() == whole


def test_a_folder_of_deep_greys_upper_case_masks_and_thin_meshes_imports_whole(tmp_path):
    for name in ("card", "disc"):
        (tmp_path / name).mkdir()
    trimesh.creation.box([0.2, 0.005, 0.3]).export(tmp_path / "card/card.stl")
    Image.fromarray(np.full((60, 60), 100 * 257, np.uint16)).save(tmp_path / "disc/IMG.PNG")
    Image.fromarray(np.hypot(*np.indices((60, 60)) - 30) < 20).save(tmp_path / "disc/IMG-MASK.PNG")
    recognizer = Recognizer()
    import_lessons(recognizer, [tmp_path])
    photo = recognizer.memory.cloud(recognizer.lessons("disc")[0].digest)
    assert recognizer.categories()["card"] > 30 and (photo.crop == 100).all() and 0.5 < photo.mask.mean() < 0.8
