import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ortho_recognition.core.weight_files import DINOV2, MOBILENET, SIGLIP, VGG16
from ortho_recognition.ros.environment import isolate

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SCRATCH = tempfile.TemporaryDirectory()
isolate(Path(SCRATCH.name))
# Datasets' features are cached apart from the user's, while the downloaded weights are shared.
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
os.environ.setdefault("HF_HOME", str(USER_CACHE / "huggingface"))
os.environ["XDG_CACHE_HOME"] = f"{SCRATCH.name}/cache"
# All but the word model, which is optional: only a test that takes `word_model` has it.
USER_HUB = Path(os.environ.get("HF_HUB_CACHE", Path(os.environ["HF_HOME"], "hub")))
os.environ["HF_HUB_CACHE"] = tempfile.mkdtemp(dir=SCRATCH.name)
for repository in (DINOV2, MOBILENET, VGG16):
    (shared := USER_HUB / f"models--{repository.replace('/', '--')}").mkdir(parents=True, exist_ok=True)
    Path(os.environ["HF_HUB_CACHE"], shared.name).symlink_to(shared)


@pytest.fixture(scope="session")
def word_model(tmp_path_factory):
    """A folder for `weights`. What `ortho fetch-words` prepared is taken over, which saves a minute."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(file := try_to_load_from_cache(SIGLIP, "spiece.model", USER_HUB), str):
        pytest.skip("needs the word model: run `ortho fetch-words`")
    prepared, folder = USER_CACHE / "ortho_recognition", tmp_path_factory.mktemp("weights")
    (folder / SIGLIP.split("/")[1]).symlink_to(Path(file).parent)
    for source in (*prepared.glob("words/*/*"), *prepared.glob("networks/*_tower-*")):
        target = Path(os.environ["XDG_CACHE_HOME"], source.relative_to(USER_CACHE))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    return folder


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public datasets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A folder a category: eight generated views each of four kinds of object, z up."""
    from helpers import KINDS, views

    from ortho_recognition.core.arrays import basis_around
    from ortho_recognition.io.files.pcd import write_pcd

    root = tmp_path_factory.mktemp("kitchen")
    for kind in KINDS:
        (root / kind).mkdir()
        for number, cloud in enumerate(views(kind, 8)):
            write_pcd(root / kind / f"{number}.pcd", cloud.points @ basis_around(cloud.up).T, cloud.colors)
    return root
