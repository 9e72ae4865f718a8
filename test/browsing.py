"""The teacher's page, in a real browser and over plain HTTP."""

import http.client
import os
import shutil
import time
from urllib.parse import urlsplit

from helpers import eventually
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def click(browser, selector):
    def attempt():
        try:
            found = browser.find_elements("css selector", selector)
            if found:
                time.sleep(0.5)  # a quicker click in the same place would be the second half of a double click
            return bool(found) and not found[0].click()
        except StaleElementReferenceException:
            return False

    eventually(attempt)


def double_click(browser, selector):
    eventually(lambda: texts(browser, selector))
    ActionChains(browser).double_click(browser.find_element("css selector", selector)).perform()


def click_picture(browser, x, y):
    """With the real pointer, at these shares of the camera picture's width and height."""
    frame = browser.execute_script("scrollTo(0, 0); return document.getElementById('picture').getBoundingClientRect()")
    actions = ActionBuilder(browser, duration=0)
    actions.pointer_action.move_to_location(frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]).click()
    actions.perform()


def as_phone(browser):
    metrics = {"width": 390, "height": 780, "deviceScaleFactor": 2, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def request(url, method="GET", path="/", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=600)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.headers, response.read()


def chromium(*flags):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or shutil.which("chromium-browser") or ""
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "window-size=1280,1000",
        *flags,
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
