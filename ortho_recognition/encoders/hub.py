"""Pretrained weights: from a folder that the user names, else from the hub, once."""

from pathlib import Path

from ortho_recognition.errors import UnavailableError

MOBILENET = "timm/mobilenetv2_100.ra_in1k"
VGG16 = "timm/vgg16.tv_in1k"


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
