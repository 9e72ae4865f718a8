"""Guesses through the running nodes: services, commands, `find` and the page."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from browsing import as_phone, chromium, click, press, texts
from helpers import eventually, ortho, shoot, still_life
from running import ids_in_view, labels, settled, system
from selenium.webdriver import Keys

from ortho_recognition.action import Find

EXAMPLE = Path(__file__).parents[2] / "examples" / "fetch.py"
SLOW = 300  # seconds: the word model yields to everything else on the machine


def needs_a_browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver on PATH")


@pytest.fixture(scope="module")
def robot(word_model, tmp_path_factory):
    with system(tmp_path_factory.mktemp("guesses") / "memory", "--weights", word_model) as (run, client, camera):
        camera.show(still_life())
        client.objects(lambda message: len(message.objects) == 3)
        assert not run.word_helpers()
        yield run, client, ids_in_view(client, 3), camera
        helpers = run.word_helpers()
    eventually(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in helpers))


def test_guesses_reach_every_client_and_are_never_a_category(robot):
    run, client, (red_mug, banana, blue_mug), _ = robot
    questions = settled(client).questions
    assert {question.id for question in questions[:2]} == {red_mug, blue_mug} and questions[2].id == banana
    answer = client.call("ask", object_id=banana)
    assert (answer.category, answer.suggestions[0]) == ("", "banana") and answer.suggestion_scores[0] > 0.5
    assert "unknown\nguesses: banana (" in ortho("ask", banana, "--namespace", run.namespace).stdout
    listed = {obj["id"]: obj for obj in run.say("objects")["objects"]}
    assert (listed[banana]["category"], listed[banana]["suggestions"][0][0]) == (None, "banana")
    assert run.say("suggest")["questions"][2]["suggestions"] == listed[banana]["suggestions"]
    assert not client.call("history").changes and labels(client, "", "", "")


def test_find_guesses_by_words_while_no_category_has_them(robot):
    run, client, (red_mug, banana, _), _ = robot
    settled(client)
    found = client.find("red mug", SLOW)
    assert (found.success, found.guess, [(obj.id, obj.category) for obj in found.objects]) == (
        True,
        True,
        [(red_mug, "")],
    )
    assert found.clouds[0].width and "a guess" in ortho("find", "red", "mug", "--namespace", run.namespace).stdout
    example = [sys.executable, EXAMPLE, "red mug", "--ros-args", "-r", f"__ns:={run.namespace}"]
    assert "that is a guess" in subprocess.run(example, capture_output=True, text=True, timeout=SLOW).stderr
    nothing = eventually(lambda: (shoe := client.find("shoe")).error != Find.Result.NO_RECOGNITION and shoe, SLOW)
    assert (nothing.success, nothing.error, nothing.objects) == (False, Find.Result.NOTHING_LIKE_THAT, [])

    client.call("teach", object_id=banana, category="red mug")
    taught = client.find("red mug")
    assert (taught.guess, [obj.id for obj in taught.objects]) == (False, [banana])
    assert not client.call("ask", object_id=banana).suggestions
    client.call("undo")


def test_a_teacher_goes_through_the_questions_by_key_and_by_tap(robot):
    needs_a_browser()
    run, client, (_, banana, _), _ = robot
    first, second, _ = settled(client).questions
    with chromium() as browser:

        def is_asked_about(object_id):
            eventually(lambda: str(object_id) in texts(browser, "#selected")[0] and texts(browser, "#guesses button"))

        browser.get(run.url())
        eventually(lambda: "guess: banana" in texts(browser, "#labels .unknown"))
        click(browser, "#next.primary")
        is_asked_about(first.id)
        press(browser, Keys.ARROW_RIGHT)
        is_asked_about(second.id)
        time.sleep(0.5)
        press(browser, "2")
        is_asked_about(banana)
        assert client.call("ask", object_id=second.id).category == second.suggestions[1]
        press(browser, "fruit 1", Keys.ENTER)
        eventually(lambda: not browser.find_element("id", "stop").is_displayed())
        assert sorted(client.call("list_categories").names) == sorted([second.suggestions[1], "fruit 1"])

        as_phone(browser)
        client.call("undo")
        click(browser, '#guesses button[aria-label="Teach as banana"]')
        eventually(lambda: client.call("ask", object_id=banana).category == "banana")
        eventually(lambda: not texts(browser, "#guesses button"))
        assert browser.execute_script("return document.documentElement.scrollWidth <= 390")
    for _ in range(2):
        client.call("undo")


def test_an_inspected_object_is_guessed_at_though_it_has_left(robot):
    _, client, (_, banana, _), camera = robot
    client.call("inspect", object_id=banana)
    camera.show([shoot([])])
    eventually(lambda: not client.call("inspect", object_id=banana).in_view)
    assert [(each.id, each.suggestions[0]) for each in settled(client).questions] == [(banana, "banana")]
    eventually(lambda: not client.call("suggest").questions)
    camera.show(still_life())


def test_nothing_waits_for_a_word_model_that_hangs_and_its_end_is_reported(robot):
    run, client, *_ = robot
    red_mug, banana, _ = ids_in_view(client, 3)
    settled(client)
    [helper] = run.word_helpers()
    assert os.getpriority(os.PRIO_PROCESS, helper) > os.getpriority(os.PRIO_PROCESS, run.node("recognition"))
    os.kill(helper, signal.SIGSTOP)
    try:
        client.call("teach", object_id=red_mug, category="a name that it has never read")
        assert client.call("ask", object_id=banana).suggestions_pending
        client.call("teach", object_id=banana, category="banana")
        client.objects(lambda message: "banana" in [obj.category for obj in message.objects])
        client.call("undo")
        assert "still being worked out" in ortho("objects", "--wait", 0, "--namespace", run.namespace).stdout
    finally:
        os.kill(helper, signal.SIGKILL)
    assert "has stopped" in eventually(lambda: client.call("suggest").suggestions_problem)


def test_without_the_model_everything_names_the_command_and_the_round_works(tmp_path):
    with system(tmp_path / "memory") as (run, client, camera):
        camera.show(still_life())
        banana = ids_in_view(client, 3)[1]
        assert "ortho fetch-words" in client.call("ask", object_id=banana).suggestions_problem
        assert "ortho fetch-words" in run.say("objects")["suggestions_problem"]
        never = client.find("red mug")
        assert never.error == Find.Result.NEVER_TAUGHT and "ortho fetch-words" in never.message
        os.kill(recognition := run.node("recognition"), signal.SIGSTOP)
        try:
            assert len(run.say("objects", "--wait", 0)["objects"]) == 3
        finally:
            os.kill(recognition, signal.SIGCONT)
        needs_a_browser()
        with chromium() as browser:
            browser.get(run.url())
            click(browser, "#next.primary")
            eventually(lambda: "ortho fetch-words" in texts(browser, "#guess-note")[0])
            press(browser, "1st", Keys.ENTER)
            eventually(lambda: list(client.call("list_categories").names) == ["1st"])
