"""No acknowledged lesson is ever lost."""

import os
import subprocess
import sys

import pytest

from ortho_recognition import Recognizer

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
        os.write(tell, b"x")
        while True:
            recognizer.teach(cloud := ObjectCloud(rng.random((60, 3))), f"kind {rng.integers(3)}")
            os.write(1, cloud.digest.hex().encode() + b"\\n")
    os.close(tell)
    assert os.read(ready, 1)
    time.sleep(random.Random(life).uniform(0, 0.06 if models == ["fusion"] else 0.6))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    os.close(ready)
"""
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.mark.parametrize(("kills", "models"), [(100, ["fusion"]), (5, ["den", "vae", "den"])])
def test_two_processes_on_one_memory_are_killed_again_and_again(tmp_path, kills, models):
    command = [sys.executable, "-c", KILLER, tmp_path / "memory", str(kills), *models]
    killers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ONE_THREAD) for _ in range(2)]
    acknowledged = {line for killer in killers for line in killer.communicate()[0].split()}
    assert [killer.returncode for killer in killers] == [0, 0] and len(acknowledged) > kills / 2
    memory = Recognizer(tmp_path / "memory", models[0]).memory
    assert acknowledged <= {memory.cloud(lesson.digest).digest.hex() for lesson in memory.lessons()}


ON_A_SMALL_DISK = """
import subprocess, sys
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
remount("ro")
teach_until_refused(Recognizer(sys.argv[1] + "/memory", "vae"))
"""


def test_a_full_disk_and_a_read_only_folder_refuse_the_lesson_and_keep_the_rest(tmp_path):
    own_mounts = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*own_mounts, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    done = subprocess.run(
        [*own_mounts, sys.executable, "-c", ON_A_SMALL_DISK, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("disk is full") == 2 and "readonly" in done.stdout
