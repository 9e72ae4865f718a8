import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ortho_recognition.ros.environment import isolate

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SCRATCH = tempfile.TemporaryDirectory()
isolate(Path(SCRATCH.name))
# Datasets' features are cached apart from the user's, while the downloaded weights are shared.
os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")))
os.environ["XDG_CACHE_HOME"] = f"{SCRATCH.name}/cache"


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
