"""Where trained files come from: the folder that the user names, else the package or, once, the hub."""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.core.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from safetensors import safe_open

    from ortho_recognition.core.arrays import Array

MOBILENET = "timm/mobilenetv2_100.ra_in1k"
VGG16 = "timm/vgg16.tv_in1k"
DINOV2 = "timm/vit_small_patch14_dinov2.lvd142m"
SIGLIP = "google/siglip-base-patch16-224"
SHIPPED = Path(__file__).parents[1] / "weights"
HUB_FILE = "model.safetensors"


def weights_folder(name: str) -> Path | None:
    """The folder that the `weights` setting names. One with nothing to use is a typo, and is refused."""
    if not name:
        return None
    folder = Path(name).expanduser()
    if not any(next(folder.glob(files), None) for files in ("*.safetensors", f"*/{HUB_FILE}")):
        raise InputError(f"{folder} holds no weights: expected what `ortho train` writes, or a hub's {HUB_FILE}")
    return folder


def trained_file(name: str, folder: Path | None) -> Path:
    """A file that `ortho train` writes, such as 'vae.safetensors': the folder's if it has one, else the shipped one."""
    return folder / name if folder is not None and (folder / name).is_file() else SHIPPED / name


def open_weights(file: Path) -> "safe_open":
    from safetensors import SafetensorError, safe_open

    try:
        return safe_open(file, framework="numpy")
    except (SafetensorError, OSError) as error:
        raise InputError(f"{file} is not a safetensors file: {error}") from error


def read_tensors(file: Path, *required: str) -> "dict[str, Array]":
    weights = open_weights(file)
    if missing := set(required) - set(names := weights.keys()):
        raise InputError(f"{file} holds other weights: it lacks {', '.join(sorted(missing))}")
    return {name: weights.get_tensor(name) for name in names}


def fingerprint(weights: "Path | Array") -> str:
    """Tells one set of weights from another in a cache's key."""
    if not isinstance(weights, Path):
        return f"{zlib.crc32(weights.tobytes()):08x}"
    with weights.open("rb") as stream:
        return f"{zlib.crc32(stream.read(1 << 24)):08x}"


def local_file(repository: str, folder: Path | None, name: str = HUB_FILE) -> Path | None:
    """A hub repository's file, if the folder or the hub's cache has it."""
    if folder is not None and (own := folder / repository.split("/")[1] / name).is_file():
        return own
    if folder is not None and repository in (MOBILENET, VGG16) and (folder / name).is_file():
        return folder / name

    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    return Path(cached) if isinstance(cached, str) else None


def pretrained_file(repository: str, folder: Path | None, name: str = HUB_FILE) -> Path:
    """A hub repository's file, which is downloaded if there is no local one."""
    if local := local_file(repository, folder, name):
        return local

    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # the hub's client raises the errors of whichever HTTP library it uses
        raise UnavailableError(
            f"cannot download {repository} from huggingface.co ({error}). "
            f"Connect once, or copy its {name} to FOLDER/{repository.split('/')[1]}/ and pass --weights FOLDER"
        ) from error
