"""No acknowledged lesson is ever lost."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ortho_recognition import Recognizer

FORMAT_1 = Path(__file__).parents[1] / "fixtures/memory-format-1.sqlite"
# Forking a loaded interpreter keeps each life short enough to end hundreds of them.
KILLER = """
import os, random, signal, sys, time
import numpy as np
from ortho_recognition import ObjectCloud, Recognizer

file, kills, models = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
for model in models:
    with Recognizer(model=model) as warm:
        warm.warm_up()
for life in range(kills):
    ready, tell = os.pipe()
    if not (child := os.fork()):
        os.write(tell, b"x") if life % 8 == 7 else None  # so that some die while opening or changing model
        recognizer, rng = Recognizer(file, models[life % len(models)]), np.random.default_rng(os.getpid())
        os.write(tell, b"x") if life % 2 else None  # the others die after a lesson, however slow the machine is
        while True:
            recognizer.teach(cloud := ObjectCloud(rng.random((60, 3))), f"kind {rng.integers(3)}")
            os.write(1, cloud.digest.hex().encode() + b"\\n")
            os.write(tell, b"x")
    os.close(tell)
    assert os.read(ready, 1)
    time.sleep(random.Random(life).uniform(0, 0.06 if models == ["fusion"] else 0.6))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    os.close(ready)
"""
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.mark.parametrize(
    ("kills", "models"),
    [pytest.param(100, ["fusion"], marks=pytest.mark.long), (16, ["fusion"]), (5, ["den", "vae", "den"])],
)
def test_two_processes_on_one_memory_are_killed_again_and_again(tmp_path, kills, models):
    command = [sys.executable, "-c", KILLER, tmp_path / "memory", str(kills), *models]
    killers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ONE_THREAD) for _ in range(2)]
    acknowledged = {line for killer in killers for line in killer.communicate()[0].split()}
    assert [killer.returncode for killer in killers] == [0, 0] and len(acknowledged) > kills / 2
    memory = Recognizer(tmp_path / "memory", models[0]).memory
    assert acknowledged <= {memory.cloud(lesson.digest).digest.hex() for lesson in memory.lessons()}


# Every life starts on a fresh copy of an old file. The kills are spread over the time that its migration takes.
MIGRATION_KILLER = """
import os, random, shutil, signal, sqlite3, sys, time
from contextlib import closing
import numpy as np
from ortho_recognition import ObjectCloud
from ortho_recognition.recognition.memory.memory import Memory

old, file = sys.argv[1:]
with closing(Memory(old, read_only=True)) as memory:
    lessons = set(memory.lessons())
shutil.copy(old, file)
start = time.monotonic()
Memory(file).close()
span, torn, acknowledged = time.monotonic() - start, 0, 0
for life in range(200):
    shutil.copy(old, file)
    heard, tell = os.pipe()
    if not (child := os.fork()):
        os.write(tell, b"x")
        memory, rng = Memory(file), np.random.default_rng(life)
        while True:
            memory.teach([cloud := ObjectCloud(rng.random((60, 3)))], "new")
            os.write(tell, cloud.digest)
    os.close(tell)
    with open(heard, "rb", buffering=0) as pipe:
        assert pipe.read(1)
        said = pipe.read(16) if life % 4 == 3 else b""
        time.sleep(random.Random(life).uniform(0, 0.01 if said else 1.2 * span))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        said += pipe.readall()
    was_writing = os.path.exists(file + "-journal")
    with closing(sqlite3.connect(file)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        torn += was_writing and sql.execute("PRAGMA user_version").fetchone() == (1,)
    with closing(Memory(file)) as memory:
        assert lessons <= set(memory.lessons())
        stored = {memory.cloud(lesson.digest).digest for lesson in memory.lessons("new")}
    assert {said[at : at + 16] for at in range(0, len(said), 16)} <= stored
    acknowledged += len(said) // 16
print(torn, acknowledged)
"""


def test_200_kills_during_and_after_a_migration_lose_nothing(tmp_path):
    old = shutil.copy(FORMAT_1, tmp_path / "old")
    with closing(sqlite3.connect(old)) as sql, sql:
        for number in range(6, 300):
            sql.execute("INSERT INTO actions (description) VALUES ('teach')")
            row = f"kind {number % 7}", number.to_bytes(16), number
            sql.execute("INSERT INTO lessons (category, digest, correction, added_by) VALUES (?, ?, 0, ?)", row)
    command = [sys.executable, "-c", MIGRATION_KILLER, old, tmp_path / "memory"]
    done = subprocess.run(command, capture_output=True, text=True, env=ONE_THREAD)
    assert done.returncode == 0, done.stderr
    killed_while_migrating, acknowledged = map(int, done.stdout.split())
    print(f"{killed_while_migrating} kills hit the migration, and {acknowledged} lessons were acknowledged")
    assert killed_while_migrating >= 5 and acknowledged >= 50


ON_A_SMALL_DISK = """
import shutil, subprocess, sys
import numpy as np
from ortho_recognition import ObjectCloud, OrthoError, Recognizer

def remount(options):
    subprocess.run(["mount", "--options-mode=ignore", "-o", f"remount,{options}", sys.argv[1]], check=True)

def teach_until_refused(recognizer):
    try:
        while True:
            recognizer.teach(cloud := ObjectCloud(rng.random((2000, 3))), "thing")
            taught.append(cloud)
    except OrthoError as error:
        print(error)
    assert recognizer.categories() == {"thing": len(taught)} and recognizer.ask(taught[-1]).category == "thing"

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", sys.argv[1]], check=True)
rng, taught = np.random.default_rng(0), []
with Recognizer(sys.argv[1] + "/memory") as recognizer:
    teach_until_refused(recognizer)
    before = len(taught)
    remount("size=800k")
    teach_until_refused(recognizer)
    assert len(taught) > before
remount("size=2m")
shutil.copy(sys.argv[2], sys.argv[1] + "/old")
remount("ro")
old = Recognizer(sys.argv[1] + "/old")
assert [old.ask(old.memory.cloud(lesson.digest)).category for lesson in old.lessons()] == ["bottle", "tasse à café"]
try:
    old.undo()
except OrthoError as error:
    print(error)
assert len(old.categories()) == 2
teach_until_refused(Recognizer(sys.argv[1] + "/memory", "vae"))
"""


def test_a_full_disk_and_a_read_only_folder_refuse_the_lesson_and_keep_the_rest(tmp_path):
    own_mounts = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    done = subprocess.run(
        [*own_mounts, sys.executable, "-c", ON_A_SMALL_DISK, tmp_path, FORMAT_1], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("disk is full") == 2 and done.stdout.count("readonly") == 2
