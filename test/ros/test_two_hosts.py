"""Two perception nodes share one recognition node, across two network namespaces joined only to each other."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import ORTHO, eventually, lineup
from recordings import write_depth_folder
from running import running

from ortho_recognition.ros.environment import PROFILE_VARIABLES

# Without shared memory, so that the link is the only way between them.
UDP_ONLY = """<profiles xmlns="http://www.eprosima.com"><transport_descriptors><transport_descriptor>
<transport_id>udp</transport_id><type>UDPv4</type></transport_descriptor></transport_descriptors>
<participant profile_name="default" is_default_profile="true"><rtps><userTransports><transport_id>udp</transport_id>
</userTransports><useBuiltinTransports>false</useBuiltinTransports></rtps></participant></profiles>"""


@pytest.fixture
def hosts():
    """For each, the command prefix that enters it."""
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    holders = [
        subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        for _ in "ab"
    ]
    prefixes = [["nsenter", "--net", "--target", str(holder.pid)] for holder in holders if holder.stdout.readline()]
    subprocess.run(
        [*prefixes[0], "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", str(holders[1].pid)],
        check=True,
    )
    for number, prefix in enumerate(prefixes, 1):
        commands = f"link set lo up\naddress add 10.77.0.{number}/24 dev wire\n"
        commands += "link set wire up\nroute add 224.0.0.0/4 dev wire\n"
        subprocess.run([*prefix, "ip", "-batch", "-"], input=commands, text=True, check=True)
    yield prefixes
    for holder in holders:
        holder.communicate()


def test_a_lesson_through_one_camera_names_the_others_object(hosts, tmp_path):
    (profile := tmp_path / "udp.xml").write_text(UDP_ONLY)
    environment = os.environ | dict.fromkeys(PROFILE_VARIABLES, str(profile))
    write_depth_folder(tmp_path / "left", lineup("bottle", "bowl")[:1])
    write_depth_folder(tmp_path / "right", lineup("box", "can", "bottle")[:1])

    def say(host, *arguments):
        done = subprocess.run(
            [*hosts[host], *ORTHO, *map(str, arguments), "--json"], env=environment, capture_output=True
        )
        return json.loads(done.stdout)

    def objects(host, namespace):
        return sorted(
            say(host, "objects", "--namespace", namespace).get("objects", []), key=lambda obj: obj["position"][0]
        )

    left = ("run", tmp_path / "left", "--memory", tmp_path / "memory", "--no-web")
    right = ("run", tmp_path / "right", "--recognizer", "/ortho/recognize", "--no-web")
    with (
        running(*left, namespace="/ortho", prefix=hosts[0], environment=environment),
        running(*right, namespace="/right", prefix=hosts[1], environment=environment),
    ):
        bottle = eventually(lambda: objects(0, "/ortho"), 90)[0]["id"]
        box = eventually(lambda: objects(1, "/right"), 90)[0]["id"]
        eventually(lambda: say(1, "teach", bottle, "bottle")["success"] and say(0, "teach", box, "box")["success"])
        eventually(lambda: [obj["category"] for obj in objects(1, "/right")] == ["box", None, "bottle"])
        assert list(say(1, "categories")["categories"]) == ["bottle", "box"]


FROM_A_TABLET = """
import sys
from browsing import as_phone, chromium, click, press, texts
from helpers import eventually

with chromium("host-resolver-rules=MAP robot.lab.example 10.77.0.1", "no-proxy-server") as browser:
    as_phone(browser)
    browser.get(sys.argv[1].partition("?")[0])
    assert "with its token" in browser.page_source
    browser.get(sys.argv[1])
    eventually(lambda: texts(browser, "#objects .unknown") and texts(browser, "#trouble") == [""], 90)
    click(browser, "#objects button")
    eventually(lambda: texts(browser, "#hint") == ["In view."])
    press(browser, "bottle\\n")
    eventually(lambda: texts(browser, "summary") == ["bottle (1)"] and texts(browser, "#labels .named"))
"""


def test_the_page_teaches_from_another_host_under_the_robots_full_name(hosts, tmp_path):
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and chromedriver on PATH")
    write_depth_folder(tmp_path / "table", lineup("bottle")[:1])
    command = ("run", tmp_path / "table", "--memory", tmp_path / "memory", "--address", "0.0.0.0")
    with running(*command, prefix=hosts[0]) as run:
        printed = urlsplit(run.url())
        address = f"http://robot.lab.example:{printed.port}/?{printed.query}"
        tablet = [*hosts[1], sys.executable, "-c", FROM_A_TABLET, address]
        done = subprocess.run(tablet, cwd=Path(__file__).parents[1], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
