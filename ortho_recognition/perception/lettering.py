"""Write a name in any script on a picture. OpenCV's own letters are Latin, and little more."""

import subprocess
from contextlib import suppress
from functools import lru_cache

import cv2
import numpy as np

from ortho_recognition.core.arrays import Array

LABEL_HEIGHT, BASELINE, PADDING = 18, 13, 2  # pixels
FONT, FONT_SCALE, FONT_PIXELS = cv2.FONT_HERSHEY_SIMPLEX, 0.45, 13
AFTER_CYRILLIC = 0x530


def lettering(text: str) -> Array:
    """(LABEL_HEIGHT, width): how much ink each pixel gets, from 0 to 1.

    Where no installed font has the letters, their code points stand for them, which still tells two names apart.
    """
    if not text.isascii() and (file := _font_with(frozenset(letter for letter in text if not letter.isascii()))):
        from PIL import Image, ImageDraw, ImageFont

        font = ImageFont.truetype(file, FONT_PIXELS)
        image = Image.new("L", (int(font.getlength(text)) + 2 * PADDING, LABEL_HEIGHT))
        ImageDraw.Draw(image).text((PADDING, BASELINE), text, 255, font, "ls")
        return np.asarray(image) / 255
    text = "".join(letter if ord(letter) < AFTER_CYRILLIC else f"<U+{ord(letter):04X}>" for letter in text)
    ink = np.zeros((LABEL_HEIGHT, cv2.getTextSize(text, FONT, FONT_SCALE, 1)[0][0] + 2 * PADDING), np.uint8)
    return cv2.putText(ink, text, (PADDING, BASELINE), FONT, FONT_SCALE, (255,), 1, cv2.LINE_AA) / 255


@lru_cache(maxsize=1024)
def _font_with(letters: frozenset[str]) -> str | None:
    """The file of an installed font that has these letters and ASCII, a plain one if possible."""
    wanted = f":scalable=true:color=false:charset=20-7e {' '.join(f'{ord(letter):x}' for letter in letters)}"
    with suppress(OSError):  # there is no fontconfig
        files = subprocess.run(["fc-list", "--format=%{file}\n", wanted], capture_output=True, text=True).stdout
        return min(sorted(files.splitlines()), key=lambda file: len(file.rpartition("/")[2]), default=None)
    return None
