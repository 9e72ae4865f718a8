import numpy as np
import pytest
from helpers import lineup

from ortho_recognition import Pipeline, Recognizer
from ortho_recognition.perception.lettering import lettering
from ortho_recognition.perception.picture import labelled_picture

NAMES = ("??", "杯子", "茶碗", "コップ", "さら", "컵", "чашка", "café", "כוס")


@pytest.mark.parametrize("has_fontconfig", [True, False])
def test_names_in_any_script_look_different(has_fontconfig, monkeypatch):
    if not has_fontconfig:
        monkeypatch.setenv("PATH", "")
    inks = [lettering(name + "é" * has_fontconfig) for name in NAMES]  # other letters, since fonts are remembered
    assert all(ink.max() > 0.5 for ink in inks) and len({ink.tobytes() for ink in inks}) == len(NAMES)


def test_a_name_wider_than_the_picture_is_cut_off():
    frame, pipeline = lineup()[0].frame(), Pipeline(Recognizer())
    for _ in range(3):
        objects = pipeline.process(frame)
    pipeline.teach(objects[0].id, "杯" * 100)
    picture = labelled_picture(frame, pipeline.process(frame))
    assert picture.shape == frame.image.shape and np.any((picture[:, [0, -1]] == 20).all(axis=2).all(axis=1))
