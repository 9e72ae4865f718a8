"""What users would write today to name a box crop: SigLIP from `transformers`, and "a photo of a X"."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file
from transformers import SiglipConfig, SiglipModel, SiglipTokenizer

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.recognition.words.namer import SUGGESTIONS, Look, Suggestions

SIDE = 224
NO_SPECIAL_TOKENS = {"bos_token_id": None, "eos_token_id": None}  # the defaults are unused, and warned about


class PeerNamer:
    """In eager PyTorch. Its scores are cosines, and it never says no."""

    def __init__(self, weights: Path, pieces: Path, nouns: Sequence[str]) -> None:
        self._model: Any = SiglipModel(SiglipConfig(text_config=NO_SPECIAL_TOKENS)).eval().requires_grad_(False)
        self._model.load_state_dict(load_file(weights))
        self._tokeniser, self._nouns = SiglipTokenizer(str(pieces)), nouns
        self.read = cache(self._read)

    def look(self, cloud: ObjectCloud) -> Look:
        assert cloud.crop is not None
        pixels = np.asarray(Image.fromarray(cloud.crop).resize((SIDE, SIDE), Image.Resampling.BICUBIC), np.float32)
        images = torch.from_numpy(pixels / 127.5 - 1).permute(2, 0, 1)[None]
        return Look(unit(self._model.vision_model(images).pooler_output[0].numpy()), np.nan)

    def ranked(self, look: Look) -> Suggestions:
        scores = [(noun, float(self.read(noun) @ look.vector)) for noun in self._nouns]
        return sorted(scores, key=lambda item: -item[1])[:SUGGESTIONS]

    def fitting(self, words: str, looks: Mapping[int, Look]) -> list[tuple[int, float]]:
        scores = [(key, float(self.read(words) @ look.vector)) for key, look in looks.items()]
        return sorted(scores, key=lambda item: -item[1])

    def _read(self, words: str) -> Array:
        tokens = self._tokeniser(f"a photo of a {words}", padding="max_length", return_tensors="pt")["input_ids"]
        return unit(self._model.text_model(tokens).pooler_output[0].numpy())
