"""SigLIP gives a picture and a phrase a unit vector each, which lie close if the phrase describes the picture."""

import re
import string
import zlib
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from sentencepiece import SentencePieceProcessor

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.errors import InputError, UnavailableError
from ortho_recognition.core.weight_files import HUB_FILE, SIGLIP, fingerprint, local_file, pretrained_file
from ortho_recognition.recognition.encoders.looks import without_holes
from ortho_recognition.recognition.encoders.network import Network
from ortho_recognition.recognition.words import towers
from ortho_recognition.recognition.words.towers import PATCH, TOKENS, WIDTH

FILES = (HUB_FILE, "spiece.model")
NOT_FETCHED = "guesses need the word model: run `ortho fetch-words` once, on the recognition node's machine"
GRID = 11  # patches a side. Crops are small, so the 14 that it was trained with cost more than they give
FRAME = 1.25  # the picture's side, over the crop's longer one
SURROUND = 0.1  # of the picture's side: how far around the object the crop is kept
END = 1  # the token that ends a phrase, and pads it
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def fetch_files(folder: Path | None) -> list[Path]:
    return [pretrained_file(SIGLIP, folder, name) for name in FILES]


def local_files(folder: Path | None) -> list[Path]:
    """Never downloads."""
    files = [file for name in FILES if (file := local_file(SIGLIP, folder, name))]
    if len(files) < len(FILES):
        raise UnavailableError(NOT_FETCHED)
    return files


class Siglip:
    """Each network is loaded when it is first needed."""

    def __init__(self, weights: Path, pieces: Path) -> None:
        self.files = self._weights, self._pieces = weights, pieces

    def picture(self, crop: Array, mask: Array) -> Array:
        return self.square_picture(framed(crop, mask))

    def square_picture(self, pixels: Array) -> Array:
        """RGB, a whole number of patches a side."""
        grid = len(pixels) // PATCH
        rows, columns = np.divmod(np.arange(grid * grid), grid)
        patches = pixels.reshape(grid, PATCH, grid, PATCH, 3)[rows, :, columns].reshape(grid * grid, -1)
        places = ((2 * np.column_stack([columns, rows]) + 1) / grid - 1).astype(np.float32)
        return unit(self._picture_tower.run(patches=patches, places=places[None, None])[0])

    def text(self, words: str, prompt: str = "{}") -> Array:
        """Zero for words without a Latin letter or a digit, which an English model would rank at random."""
        if not re.search("[a-z0-9]", words.lower()):
            return np.zeros(WIDTH, np.float32)
        return unit(self._text_tower.run(tokens=self.tokens(prompt.format(words)))[0])

    def tokens(self, phrase: str) -> Array:
        pieces = self._tokeniser.encode(phrase.lower().translate(NO_PUNCTUATION))[: TOKENS - 1]
        return np.array(pieces + [END] * (TOKENS - len(pieces)), np.int64)

    @cached_property
    def version(self) -> str:
        """Tells this model's vectors from another's, in a cache."""
        return f"{fingerprint(self._weights)}-{zlib.crc32(Path(towers.__file__).read_bytes()):08x}"

    @cached_property
    def _picture_tower(self) -> Network:
        return Network(self._weights, towers.picture_tower)

    @cached_property
    def _text_tower(self) -> Network:
        return Network(self._weights, towers.text_tower)

    @cached_property
    def _tokeniser(self) -> SentencePieceProcessor:
        try:
            return SentencePieceProcessor(str(self._pieces))
        except (OSError, RuntimeError) as error:
            raise InputError(f"{self._pieces} is not a SentencePiece model: {error}") from error


def framed(crop: Array, mask: Array) -> Array:
    """The object in the middle of a square, unstretched. Around it the crop fades into its background's colour.

    A neighbour so drops out, while the rim and handles that depth missed stay in.
    """
    whole, side = without_holes(mask), int(FRAME * max(mask.shape))
    around = crop[~whole] if not whole.all() else np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    padding = [((side - length) // 2, (side - length + 1) // 2) for length in mask.shape]
    reach = max(int(SURROUND * side), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    kept = cv2.blur(cv2.dilate(np.pad(whole, padding).astype(np.float32), disc), (reach | 1,) * 2)[..., None]
    square = kept * np.pad(crop, [*padding, (0, 0)], mode="edge") + (1 - kept) * np.median(around, axis=0)
    size = GRID * PATCH
    return cv2.resize(
        square.round().astype(np.uint8), (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_CUBIC
    )
