import base64
import io
import json
import os
import shutil
import signal
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import as_phone, chromium, click, click_picture, double_click, press, request, texts
from helpers import eventually, lineup, views
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from recordings import write_depth_folder
from running import ids_in_view, new_namespace, running, system
from scipy.ndimage import binary_erosion
from selenium.webdriver import Keys

from ortho_recognition import OrthoError, Recognizer, Segmenter
from ortho_recognition.io.files.photo_upload import uploaded_photo
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.perception.picture import label_boxes
from ortho_recognition.recognition.memory.memory import Memory
from ortho_recognition.ros.camera_output import GeneratedCamera
from ortho_recognition.ros.client import Client

HOSTILE = "<img src=x onerror=alert(1)>"
SELECTED_AT = """
const camera = document.getElementById("camera");
return arguments[0].map(([x, y]) => {
  const frame = document.getElementById("picture").getBoundingClientRect();
  const at = { clientX: frame.x + x * frame.width, clientY: frame.y + y * frame.height, bubbles: true };
  const target = document.elementFromPoint(at.clientX, at.clientY);
  for (const kind of ["pointerdown", "click"]) target.dispatchEvent(new PointerEvent(kind, at));
  return Number(document.querySelector("#objects .selected").dataset.id);
});
"""
LABEL_BOXES = """return [...document.querySelectorAll("#labels span")]
  .filter((label) => label.style.visibility != "hidden")
  .map((label) => label.getBoundingClientRect()).map(({ left, top, right, bottom }) => [left, top, right, bottom]);"""


def counts(client):
    listed = client.call("list_categories")
    return dict(zip(listed.names, listed.counts, strict=True))


def says(browser, selector, text):
    eventually(lambda: text in " ".join(texts(browser, selector)))


def typed(browser, field="name"):
    return browser.find_element("id", field).get_property("value")


def are_apart(boxes):
    return not any(
        a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for i, a in enumerate(boxes) for b in boxes[:i]
    )


def phone_photo(cloud):
    """Stored on its side, with the tag that says so."""
    image, tags, file = Image.fromarray(cloud.crop).resize((1500, 2000)), Image.Exif(), io.BytesIO()
    tags[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=tags)
    return file.getvalue()


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver on PATH")
    with chromium() as driver:
        yield driver


def test_teach_by_pointer_and_by_keyboard(browser, tmp_path):
    with system(tmp_path / "memory") as (run, client, camera):
        camera.show(lineup())
        mug, bowl, box = ids_in_view(client, 3)
        browser.get(run.url())
        eventually(lambda: len(texts(browser, "#outlines .unknown")) == 3)
        click(browser, f'polygon[data-id="{mug}"]')
        eventually(lambda: browser.find_element("id", "views").get_property("naturalWidth") == 288)
        press(browser, HOSTILE, Keys.ENTER)
        says(browser, "#labels .named", HOSTILE)
        says(browser, "#scores", HOSTILE)
        assert not browser.find_elements("css selector", 'img[src="x"]')
        press(browser, "mug", Keys.ENTER)
        says(browser, "#message", f"retracted '{HOSTILE}'")
        eventually(lambda: texts(browser, "#picks button") == ["mug"])

        press(browser, "x" * 101, Keys.ENTER)
        says(browser, "#message.refused", "this one has 101")
        assert typed(browser) == "x" * 101
        browser.find_element("id", "name").clear()
        browser.find_element("id", "name").send_keys("di")
        browser.find_element("css selector", f'button[data-id="{bowl}"]').send_keys(Keys.ENTER)
        press(browser, "sh", Keys.ENTER)
        eventually(lambda: texts(browser, "#picks button") == ["dish", "mug"])
        click(browser, f'button[data-id="{mug}"]')
        eventually(lambda: texts(browser, "#picks button") == ["mug", "dish"])
        click(browser, '#scores [data-id="mug"] button')
        eventually(lambda: list(counts(client)) == ["dish"])
        says(browser, "#undo", "Undo: reject 'mug'")

        click(browser, f'button[data-id="{box}"]')
        says(browser, "#hint", "In view")
        camera.show(lineup("can"))
        says(browser, "#hint", "It has left the view")
        press(browser, "box", Keys.ENTER)
        eventually(lambda: list(counts(client)) == ["box", "dish"])
        eventually(lambda: texts(browser, "#message") == [""])

        as_phone(browser)
        assert browser.execute_script("return document.documentElement.scrollWidth <= 390")
        fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert fetched and all(name.startswith(run.url()) for name in fetched)


def test_one_button_corrects_a_lesson_from_an_earlier_id_unless_it_is_a_look_alike(browser, tmp_path):
    with closing(Memory(tmp_path / "memory")) as memory:
        memory.teach(Segmenter().segment(lineup("can")[1].frame()).objects, "cola")
    with system(tmp_path / "memory") as (run, client, camera):
        camera.show(lineup("can")[:1])
        browser.get(run.url())
        click(browser, "#objects :is(.named, .doubtful)")
        press(browser, "diet cola", Keys.ENTER)
        says(browser, "#message", "retracted 'cola' (lesson 1)")
        assert list(counts(client)) == ["diet cola"]
        click(browser, "#keep-both")
        eventually(lambda: list(counts(client)) == ["cola", "diet cola"])


def test_tidy_the_memory_with_double_clicks_beside_a_colleague(browser, tmp_path):
    with closing(Memory(tmp_path / "memory")) as memory:
        for kind, name in (("bowl", "soup_bowl"), ("mug", "mug"), ("can", "can")):
            memory.teach(views(kind, 4), name)
    with system(tmp_path / "memory") as (run, client, camera):
        camera.show(lineup("plate")[:1])
        browser.get(run.url())
        says(browser, "#undo", "Undo: teach 'can'")
        double_click(browser, "#undo")
        says(browser, "dialog[open]", "not made on this page: teach 'can' (4 lessons")
        click(browser, "#cancel")

        browser.execute_cdp_cmd("Network.enable", {})
        browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/list_categories"]})
        client.call("rename", category="mug", new_name="cup")
        says(browser, "#trouble", "may be out of date")
        browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": []})
        says(browser, "summary", "cup (4)")
        eventually(lambda: "out of date" not in texts(browser, "#trouble")[0])

        browser.find_element("id", "search").send_keys("Soup B")
        assert texts(browser, "details:not([hidden]) summary") == ["soup_bowl (4)"]
        click(browser, "details:not([hidden]) summary")
        double_click(browser, "details figure button")
        says(browser, "summary", "soup_bowl (3)")
        eventually(lambda: len(texts(browser, "details figure")) == 3)
        focused = browser.switch_to.active_element
        assert focused.text == "Remove"
        client.call("rename", category="cup", new_name="beaker")
        says(browser, "#history", "rename 'cup'")
        says(browser, "summary", "beaker")
        assert browser.switch_to.active_element == focused
        assert texts(browser, "#undo") == ["Undo: remove lesson 4 of 'soup_bowl'"]
        double_click(browser, "#undo")
        says(browser, "summary", "soup_bowl (4)")
        assert counts(client) == {"beaker": 4, "can": 4, "soup_bowl": 4}

        name = browser.find_element("css selector", "details[open] input")
        name.clear()
        name.send_keys("CAN", Keys.ENTER)
        says(browser, "dialog[open]", "'can' exists already, with 4 lessons. The 4 lessons of 'soup_bowl' will join it")
        click(browser, "#confirm")
        says(browser, "summary", "can (8)")
        browser.find_element("id", "search").send_keys(Keys.CONTROL, "a", Keys.NULL, "beak")
        click(browser, "details:not([hidden]) summary")
        double_click(browser, 'details[data-id="beaker"] [type="button"]')
        says(browser, "dialog[open]", "forget 'beaker' and its 4 lessons")
        assert "beaker" in counts(client)
        click(browser, "#confirm")
        eventually(lambda: counts(client) == {"can": 8})
        click(browser, "#undo")
        says(browser, "summary", "beaker (4)")
        eventually(lambda: not browser.find_elements("css selector", '#redo[aria-disabled="true"]'))
        click(browser, "#redo")
        eventually(lambda: counts(client) == {"can": 8})

        with closing(Memory(tmp_path / "memory")) as memory, memory.database.transaction(write=True) as sql:
            sql.execute("UPDATE clouds SET arrays = x'00' WHERE digest = ?", (views("can", 4)[0].digest,))
        click(browser, "#check")
        says(browser, "#findings", "Damaged: the views of 'can' (lesson 9)")
        click(browser, '#findings [data-id="9"] button')
        eventually(lambda: counts(client) == {"can": 7} and not texts(browser, '#findings [data-id="9"]'))


@pytest.mark.parametrize(("folder", "frame"), [("rooms/video", 0), ("mosd/learn", "learn31")])
def test_a_click_selects_the_object_under_it_and_labels_keep_apart(browser, data, tmp_path, folder, frame):
    source = DepthFolder(data / folder)
    write_depth_folder(tmp_path / "still", [rgbd := source.rgbd(frame or source.names[0])])
    labels = Segmenter().segment(rgbd.frame()).labels
    with running("run", tmp_path / "still", "--port", 0, "--memory", tmp_path / "memory") as run:
        with Client(run.namespace, patience=60) as client:
            for object_id in ids_in_view(client, labels.max()):
                client.call("teach", object_id=object_id, category=f"a long name {object_id}")
        browser.get(run.url())
        eventually(lambda: len(texts(browser, "#labels :not(.unknown, .unasked)")) == labels.max())
        for resize in (lambda _: None, as_phone):
            resize(browser)
            selected = []
            for number in range(1, labels.max() + 1):
                inside = np.argwhere(binary_erosion(labels == number, iterations=3))
                points = ((inside[:: len(inside) // 40, ::-1] + 0.5) / labels.shape[::-1]).tolist()
                click_picture(browser, *points[len(points) // 2])
                [clicked] = browser.find_elements("css selector", "#objects .selected")
                selected.append(int(clicked.get_attribute("data-id")))
                assert set(browser.execute_script(SELECTED_AT, points)) == {selected[-1]}
            boxes = browser.execute_script(LABEL_BOXES)
            assert len(set(selected)) == labels.max() and len(boxes) >= 2 and are_apart(boxes)
            assert min(bottom - top for _, top, _, bottom in boxes) >= 16


@given(st.lists(st.tuples(st.integers(0, 639), st.integers(0, 479), st.integers(40, 200)), max_size=20))
def test_labels_in_a_saved_picture_keep_apart(labels):
    boxes = label_boxes([np.array(label[:2]) for label in labels], [(label[2], 18) for label in labels], 640, 480)
    assert are_apart(boxes) and all(min(box) >= 0 and box[2] <= 640 and box[3] <= 480 for box in boxes)


def test_a_recording_is_paused_from_the_page(browser, tmp_path):
    write_depth_folder(tmp_path, lineup())
    with running("run", tmp_path, "--loop", "--port", 0) as run, Client(run.namespace, patience=60) as client:
        client.objects(lambda message: message.objects)
        browser.get(run.url())
        eventually(lambda: texts(browser, "#objects button") and texts(browser, "#pause:not([hidden])") == ["Pause"])
        click(browser, "#pause")
        eventually(lambda: len({str(client.objects().header.stamp) for _ in range(12)}) == 1)
        says(browser, "#pause", "Play")
        run.say("resume")
        says(browser, "#pause", "Pause")


def test_a_phones_photo_is_turned_upright_and_other_files_are_refused():
    mug = views("mug", 1)[0]
    crop = uploaded_photo(content := phone_photo(mug)).crop
    assert crop.shape == (224, 168, 3)
    assert np.abs(crop.astype(int) - np.asarray(Image.fromarray(mug.crop).resize((168, 224)))).mean() < 4
    for bad, cause in ((b"ftypheic", "not a readable PNG"), (content[:900], "truncated"), (bytes(26 << 20), "25 MiB")):
        with pytest.raises(OrthoError, match=cause):
            uploaded_photo(bad)


def test_photos_are_taught_from_the_page_and_the_command_line(browser, tmp_path):
    for kind in ("mug", "bowl"):
        (tmp_path / f"{kind}.jpg").write_bytes(phone_photo(views(kind, 1)[0]))
    noise = np.random.default_rng(0).integers(0, 255, (2000, 3000, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "large.jpg", quality=95)
    (tmp_path / "broken.png").write_bytes(b"no picture")
    with system(tmp_path / "memory") as (run, client, _):
        client.call("list_categories")
        browser.get(run.url())
        for files, name, said in (("mug.jpg large.jpg", "mug", "mug (2)"), ("broken.png", "", "Stopped at broken.png")):
            browser.find_element("id", "photos").send_keys("\n".join(str(tmp_path / file) for file in files.split()))
            browser.find_element("id", "photo-name").send_keys(name, Keys.ENTER)
            says(browser, "summary, #message.refused", said)
            eventually(lambda: not browser.find_elements("css selector", '[aria-busy="true"]'))
        run.say("teach-photo", tmp_path / "bowl.jpg", "bowl")
        [lesson] = client.call("list_lessons", category="bowl").lessons
        assert lesson.source == "photo" and Image.open(io.BytesIO(lesson.picture)).size == (72, 96)
        assert "damaged" not in [found.kind for found in client.call("check").findings]
    photo = uploaded_photo((tmp_path / "bowl.jpg").read_bytes())
    assert Recognizer(tmp_path / "memory").ask(photo).category == "bowl"


def test_a_hung_or_crashed_node_is_told_and_the_page_recovers(browser, tmp_path):
    with system(tmp_path / "memory", "--address", "0.0.0.0") as (run, client, camera):
        camera.show(lineup())
        mug, *_ = ids_in_view(client, 3)
        browser.get(urlsplit(run.url())._replace(netloc=f"127.0.0.1:{urlsplit(run.url()).port}").geturl())
        click(browser, f'button[data-id="{mug}"]')
        says(browser, "#hint", "In view")
        os.kill(node := run.node("recognition"), signal.SIGSTOP)
        try:
            says(browser, "#trouble", "recognition node is not running, or hangs")
            press(browser, "mug", Keys.ENTER)
            says(browser, "#message.refused", "nothing was done")
            assert typed(browser) == "mug" and not texts(browser, "#outlines .unknown")
        finally:
            os.kill(node, signal.SIGKILL)
        eventually(lambda: texts(browser, "#trouble") == [""] and texts(browser, "#hint") == ["In view."], 90)
        os.kill(run.node("web"), signal.SIGKILL)
        says(browser, "#trouble", "connection to the robot is lost")
        eventually(lambda: texts(browser, "#trouble") == [""], 90)
        press(browser, Keys.ENTER)
        says(browser, "#labels .named", "mug")


def test_the_page_says_that_the_token_has_changed_and_comes_back_with_the_old_one(browser):
    def web(port, token):
        arguments = "node", "web", "--ros-args", "-p", f"port:={port}", "--"
        return running(*arguments, namespace=new_namespace(), environment=os.environ | {"ORTHO_TOKEN": token})

    with web(0, "the first token") as first:
        browser.get(first.url())
        says(browser, "#trouble", "perception node")
        port = urlsplit(first.url()).port
    for token, trouble in (("the second token", "token has changed"), ("the first token", "perception node")):
        with web(port, token):
            says(browser, "#trouble", trouble)


def test_the_page_says_what_is_gone(browser):
    with running("node", "web", "--ros-args", "-p", "port:=0", "--") as web, Client(web.namespace) as client:
        browser.get(web.url())
        says(browser, "#trouble", "The perception node is not running. The recognition node is not running")
        with running("node", "perception", "--ros-args", "-p", "depth:=camera/depth", "--", namespace=web.namespace):
            (camera := GeneratedCamera(client.node, "camera")).show(lineup())
            eventually(lambda: len(texts(browser, "#objects button")) == 3)
            camera.show([])
            says(browser, "#trouble", "Camera: no frame")
            assert not texts(browser, "#objects button")
    says(browser, "#trouble", "connection to the robot is lost")


def test_other_origins_foreign_hosts_and_bad_requests_are_refused():
    with running("node", "web", "--ros-args", "-p", "port:=0", "--") as web:
        url, as_json = web.url(), {"Content_Type": "application/json"}
        status, headers, _ = request(url)
        assert (
            url.startswith("http://127.0.0.1:")
            and status == 200
            and "default-src 'self'" in headers["Content-Security-Policy"]
        )
        assert (
            request(url, Host="robot.example")[0] == request(url, path="/events", Sec_Fetch_Site="cross-site")[0] == 403
        )
        assert request(url, "POST", "/api/undo", "{}", Origin="http://localhost:1", **as_json)[0] == 403
        assert request(url, "POST", "/api/undo", "{}", Content_Type="text/plain")[0] == 415
        assert (
            request(url, "POST", "/api/recognize", "{}", **as_json)[0]
            == request(url, path="/static/../server.py")[0]
            == 404
        )
        for body in (
            "{",
            "[]",
            '{"object_id": -1, "category": "a"}',
            '{"object_id": "1", "category": "a"}',
            r'{"object_id": 1, "category": "\ud800"}',
        ):
            assert request(url, "POST", "/api/teach", body, **as_json)[0] == 400
        for image, cause in (("not base64", "not valid"), (base64.b64encode(bytes(26 << 20)).decode(), "25 MiB")):
            body = json.dumps({"image": image, "category": "a"})
            assert cause in json.loads(request(url, "POST", "/api/teach_photo", body, **as_json)[2])["message"]
        status, _, body = request(url, "POST", "/api/undo", "{}", **as_json)
        assert status == 503 and "no node offers" in json.loads(body)["message"]


def test_any_other_address_needs_the_token():
    with running("node", "web", "--ros-args", "-p", "port:=0", "-p", "address:='0.0.0.0'", "--") as web:
        url = web.url()
        assert {request(url, path=path)[0] for path in ("/", "/events", "/static/page.js", "/?token=wrong")} == {401}
        status, headers, _ = request(url, path=f"/?{urlsplit(url).query}")
        cookie = headers["Set-Cookie"].split(";")[0]
        assert status == 303 and "HttpOnly" in headers["Set-Cookie"] and request(url, Cookie=cookie)[0] == 200
        full_name = f"robot.example:{urlsplit(url).port}"
        assert [request(url, Cookie=given, Host=full_name)[0] for given in (cookie, "")] == [200, 401]
