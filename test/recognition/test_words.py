"""Names that nobody taught, and objects for free words."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import eventually, ortho_json, refusal, still_life
from hypothesis import given
from hypothesis import strategies as st
from recordings import write_depth_folder

from ortho_recognition import Answer, ObjectCloud, OrthoError, Photo, Recognizer, Segmenter
from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.words.guesser import Guesser
from ortho_recognition.recognition.words.nouns import HOUSEHOLD, head_noun, household_nouns, phrases, read_nouns
from ortho_recognition.recognition.words.questions import Question, in_order
from ortho_recognition.recognition.words.siglip import GRID, PATCH, framed


@pytest.fixture(scope="module")
def objects():
    return Segmenter().segment(still_life()[0].frame()).objects


@pytest.fixture(scope="module")
def recognizer(word_model, tmp_path_factory):
    (nouns := tmp_path_factory.mktemp("lists") / "nouns.txt").write_text("\ufeff# Ours\nCoffee  Mug\n\n杯子\n")
    with Recognizer(weights=word_model, nouns=nouns) as made:
        yield made


def names(suggestions):
    return [name for name, _ in suggestions]


def test_suggestions_come_from_the_nouns_the_users_list_and_the_memory_and_store_nothing(recognizer, objects):
    red_mug, banana, blue_mug = objects
    suggested = recognizer.suggest(banana)
    scores = [score for _, score in suggested]
    assert names(suggested)[0] == "banana"
    assert scores == sorted(scores, reverse=True) and 0.5 < sum(scores) <= 1.0001
    assert set(names(recognizer.suggest(blue_mug))) == {"coffee mug", "mug", "cup"}
    assert names(recognizer.suggest(Photo(banana.crop)))[0] == "banana"
    assert recognizer.suggest(ObjectCloud(banana.points)) == []
    assert not recognizer.history() and recognizer.ask(banana) == Answer()

    recognizer.teach(red_mug, "blue_mug")
    assert "blue_mug" in names(recognizer.suggest(blue_mug))
    recognizer.reject(blue_mug, "blue mug")
    assert "blue_mug" not in names(recognizer.suggest(blue_mug))


def test_the_size_counts_where_it_is_known(recognizer, objects):
    def share(scale, metric=True):
        mug = objects[0]
        scaled = ObjectCloud(mug.points * scale, metric=metric, crop=mug.crop, mask=mug.mask)
        return sum(score for name, score in recognizer.suggest(scaled) if name in ("mug", "cup"))

    assert share(3) < share(1) and share(3, metric=False) == share(1, metric=False)


@pytest.mark.parametrize(
    ("words", "expected"),
    [("the red mug", {0}), ("Blue mug", {2}), ("banana", {1}), ("mug", {0, 2}), ("green mug", set()), ("shoe", set())],
)
def test_free_words_find_what_they_describe_or_nothing(recognizer, objects, words, expected):
    assert {index for index, _ in recognizer.match_words(words, objects)} == expected


@pytest.mark.parametrize("typed", ['"{}"', "\u201c{}\u201d", "{}?", "'the {}' !"])
@pytest.mark.parametrize("words", ["green mug", "red mug", "banana"])
def test_quotes_and_punctuation_change_no_match(recognizer, objects, typed, words):
    assert recognizer.match_words(typed.format(words), objects) == recognizer.match_words(words, objects)


@pytest.mark.parametrize(
    ("words", "cause"), [("杯子", "English"), ("red 杯子", "English"), ("?!", "English"), (" ", "empty"), (3, "text")]
)
def test_words_that_cannot_be_read_are_refused(recognizer, objects, words, cause):
    with pytest.raises(OrthoError, match=cause):
        recognizer.match_words(words, objects)


def test_it_runs_without_pytorch_and_reads_no_noun_again(word_model, recognizer, objects):
    recognizer.suggest(objects[0])
    program = """
import sys, numpy as np, ortho_recognition as ortho
recognizer = ortho.Recognizer(weights=sys.argv[1])
assert "model" not in vars(recognizer.namer)
assert recognizer.suggest(ortho.Photo(np.zeros((9, 9, 3), np.uint8)))
assert "torch" not in sys.modules and "_text_tower" not in vars(recognizer.namer.model)
"""
    subprocess.run([sys.executable, "-c", program, word_model], check=True)


def test_without_the_model_each_feature_names_the_command(objects, tmp_path):
    with Recognizer() as bare:
        for use in (lambda: bare.suggest(objects[0]), lambda: bare.match_words("mug", objects)):
            with pytest.raises(OrthoError, match="ortho fetch-words"):
                use()
    assert "ortho fetch-words" in refusal("evaluate", "words", tmp_path)


def test_damaged_weights_are_a_problem_and_not_a_crash(objects, tmp_path):
    (folder := tmp_path / "siglip-base-patch16-224").mkdir()
    for name in ("model.safetensors", "spiece.model"):
        (folder / name).write_text("half a download")
    guesser = Guesser(ModelSettings(weights=str(tmp_path)))
    problem = eventually(lambda: guesser.suggest({1: objects[:1]}, list, lambda _: ()).problem, 120)
    assert "model.safetensors is not a safetensors file" in problem


def test_the_evaluation_counts_names_finds_and_refusals(word_model, tmp_path):
    rgbd, folder = still_life()[0], tmp_path / "frames"
    write_depth_folder(folder, [rgbd, rgbd])
    frames = sorted(file.name.removesuffix("-depth.png") for file in folder.glob("*-depth.png"))
    labels = Segmenter().segment(rgbd.frame()).labels
    mug, banana = (np.argwhere(labels == label).mean(axis=0)[::-1] for label in (1, 2))
    rows = [(frames[0], "mug", *mug), (frames[0], "banana", *banana), (frames[1], "stapler", *mug)]
    (folder / "objects.csv").write_text("frame,category,u,v\n" + "\n".join(",".join(map(str, row)) for row in rows))
    figures = ortho_json("evaluate", "words", folder, "--weights", word_model, "--no-peer", "--output", tmp_path)
    assert [figures[key] for key in ("objects", "present", "absent")] == [3, 3, 3]
    assert [figures[key] for key in ("top_3", "found", "said_no")] == pytest.approx([2 / 3, 2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "cannot read"), (b"\xff", "UTF-8"), (b"# none", "has 0"), (b"a\nb\x07", "line 2")]
)
def test_a_bad_list_is_refused_at_the_start(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "nouns").write_bytes(content)
    with pytest.raises(OrthoError, match=cause):
        Recognizer(nouns=tmp_path / "nouns")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notepad.txt", '# Ours\r\n\tCafé\r\n\r\ntea, green \r\n12" ruler'),
        ("excel.txt", 'Café\t1\r\n\t\r\n"tea, green"\t2\r\n"12"" ruler"\t\r\n'),
        ("excel.csv", 'Café,1\r\n,\r\n"tea, green",2\r\n"12"" ruler",\r\n'),
        ("german.CSV", 'Café;1\r\n;\r\ntea, green;2\r\n"12"" ruler";\r\n'),
    ],
)
def test_a_list_is_read_as_notepad_and_excel_save_it(tmp_path, encoding, name, text):
    (tmp_path / name).write_bytes(f"\ufeff{text}".encode(encoding))
    assert read_nouns(tmp_path / name) == ["café", "tea, green", '12" ruler']


def test_the_household_nouns_are_a_few_hundred_distinct_names():
    nouns = household_nouns()
    assert len(read_nouns(HOUSEHOLD)) == len(nouns) > 200
    assert all(category_key(name) == name and 0.01 < length < 2 for name, length in nouns.items())
    assert [head_noun(name) for name in ("cereal_box", "box of tea", "bottle cap")] == ["box", "box", "bottle cap"]
    assert [phrases(words) for words in ("the Red mug", "orange", "a")] == [["red mug", "mug"], ["orange"], ["a"]]


@given(st.lists(st.sampled_from(["a", "of", "red", "mug", "_", "-", " ", "?", "杯"]), min_size=1).map("".join))
def test_any_name_has_a_head_and_phrases(typed):
    if typed.strip():
        assert all(head_noun(phrase) for phrase in phrases(category_name(typed)))


@given(st.integers(1, 256), st.integers(1, 256), st.floats(0, 1))
def test_any_crop_can_be_framed(height, width, share):
    mask = np.random.default_rng(0).random((height, width)) <= share
    mask[height // 2, width // 2] = True
    picture = framed(np.full((height, width, 3), 90, np.uint8), mask)
    assert picture.shape == (GRID * PATCH, GRID * PATCH, 3) and (picture == 90).all()


def test_the_question_that_removes_the_most_doubt_comes_first():
    doubted, lone = Question(1, Answer("cup", 0.6), 2000, []), Question(2, Answer(), 900, [("hat", 0.9)])
    small, large = (Question(points, Answer(), points, [("mug", 0.8)]) for points in (300, 500))
    assert in_order([doubted, lone, small, large]) == [large, small, lone, doubted]
