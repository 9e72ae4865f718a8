"""Where weights come from: a folder that the user names, else the package or, once, the hub."""

import zlib
from pathlib import Path

from ortho_recognition.errors import UnavailableError

MOBILENET = "timm/mobilenetv2_100.ra_in1k"
VGG16 = "timm/vgg16.tv_in1k"
SHIPPED = Path(__file__).parents[1] / "weights"


def trained_file(model: str, folder: Path | None) -> Path:
    """The weights that `ortho train` wrote for a model."""
    file = (folder or SHIPPED) / f"{model}.safetensors"
    if not file.is_file():
        raise UnavailableError(f"no weights at {file}: `ortho train {model} --output {file.parent}` writes them")
    return file


def fingerprint(file: Path) -> str:
    """Tells one set of weights from another in a cache's key."""
    with file.open("rb") as stream:
        return f"{zlib.crc32(stream.read(1 << 24)):08x}"


def pretrained_file(repository: str, folder: Path | None) -> Path:
    """The safetensors file of a hub repository. A cached copy is used without any network call."""
    if folder is not None:
        places = [folder / repository.split("/")[1] / "model.safetensors", folder / "model.safetensors"]
        for place in places:
            if place.is_file():
                return place
        raise UnavailableError(f"no weights at {places[0]} or {places[1]}: put {repository}'s model.safetensors there")

    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, "model.safetensors")
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise UnavailableError(
            f"cannot download {repository} from huggingface.co ({error}). "
            "Connect once, or copy its model.safetensors into a folder and name that with --weights"
        ) from error
