import json
import shutil
from urllib.parse import urlsplit

import pytest
from browsing import chromium, click, press, request, texts
from helpers import eventually, lineup
from running import ids_in_view, running, system
from selenium.webdriver import Keys

from ortho_recognition.ros.camera_output import GeneratedCamera
from ortho_recognition.ros.client import Client

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver on PATH")
    with chromium() as driver:
        yield driver


def test_teach_by_pointer_and_by_keyboard_and_tidy_the_memory(browser, tmp_path):
    with system(tmp_path / "memory") as (run, client, camera):
        camera.show(lineup())
        mug, bowl, _ = ids_in_view(client, 3)
        browser.get(run.url())
        eventually(lambda: len(texts(browser, "#outlines .unknown")) == 3)
        click(browser, f'g[data-id="{mug}"] polygon')
        eventually(lambda: browser.find_element("id", "views").get_property("naturalWidth") == 288)
        press(browser, HOSTILE, Keys.ENTER)
        eventually(
            lambda: texts(browser, "summary") == [f"{HOSTILE} (1)"] or texts(browser, "figcaption")[:1] == [HOSTILE]
        )
        eventually(lambda: HOSTILE in "".join(texts(browser, "#outlines .named")))
        assert not browser.find_elements("css selector", 'img[src="x"]')
        press(browser, "mug", Keys.TAB, Keys.TAB, Keys.ENTER)
        eventually(lambda: texts(browser, "#picks button") == ["mug"])

        browser.find_element("css selector", f'button[data-id="{bowl}"]').send_keys(Keys.ENTER)
        press(browser, "dish", Keys.ENTER)
        eventually(lambda: texts(browser, "#picks button") == ["dish", "mug"])
        click(browser, "summary")
        press(browser, Keys.TAB, "bowl", Keys.ENTER)
        eventually(lambda: "bowl" in texts(browser, f'button[data-id="{bowl}"]')[0])
        click(browser, "summary")
        lessons = sum(client.call("list_categories").counts)
        eventually(lambda: texts(browser, "details figure"))
        browser.save_screenshot(tmp_path / "desktop.png")
        click(browser, "details figure button")
        eventually(lambda: sum(client.call("list_categories").counts) == lessons - 1)
        click(browser, "#undo")
        eventually(lambda: sum(client.call("list_categories").counts) == lessons)

        browser.set_window_size(768, 1200)
        browser.save_screenshot(tmp_path / "tablet.png")
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        fetched = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert fetched and all(name.startswith(run.url()) for name in fetched)


def test_the_page_says_what_is_gone(browser):
    def says(text):
        eventually(lambda: text in texts(browser, "#trouble")[0])

    with running("node", "web", "--ros-args", "-p", "port:=0", "--") as web, Client(web.namespace) as client:
        browser.get(web.url())
        says("The perception node is not running. The recognition node is not running")
        with running("node", "perception", "--ros-args", "-p", "depth:=camera/depth", "--", namespace=web.namespace):
            (camera := GeneratedCamera(client.node, "camera")).show(lineup())
            eventually(lambda: len(texts(browser, "#objects button")) == 3)
            camera.show([])
            says("Camera: no frame")
            assert not texts(browser, "#objects button")
    says("connection to the robot is lost")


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
        status, _, body = request(url, "POST", "/api/undo", "{}", **as_json)
        assert status == 503 and "no node offers" in json.loads(body)["message"]


def test_any_other_address_needs_the_token():
    with running("node", "web", "--ros-args", "-p", "port:=0", "-p", "address:='0.0.0.0'", "--") as web:
        url = web.url()
        assert {request(url, path=path)[0] for path in ("/", "/events", "/static/page.js", "/?token=wrong")} == {401}
        status, headers, _ = request(url, path=f"/?{urlsplit(url).query}")
        cookie = headers["Set-Cookie"].split(";")[0]
        assert status == 303 and "HttpOnly" in headers["Set-Cookie"] and request(url, Cookie=cookie)[0] == 200
        assert request(url, Cookie=cookie, Host="robot.example")[0] == 403
