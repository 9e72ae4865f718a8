"""SigLIP in a process of its own, on one thread of low priority.

A thread of the node would not do: it would hold the interpreter's lock while it loads a network or waits for a core.
"""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import OrthoError, UnavailableError
from ortho_recognition.recognition.words.siglip import Siglip

NICENESS = 10


class SiglipHelper(Siglip):
    """For one thread at a time. The process starts on first use, and ends when this one does."""

    _process: "subprocess.Popen[bytes] | None" = None

    def picture(self, crop: Array, mask: Array) -> Array:
        return self._call("picture", crop, mask)

    def text(self, words: str, prompt: str = "{}") -> Array:
        return self._call("text", words, prompt)

    def _call(self, *request: object) -> Array:
        if self._process is None:
            command = ["nice", f"-{NICENESS}", sys.executable, "-P", "-m", __name__, *map(str, self.files)]
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._process.kill()
            status, self._process = self._process.wait(), None
            raise UnavailableError(f"the word model's process has stopped, with exit status {status}") from error
        if isinstance(reply, OrthoError):
            raise reply
        return reply


def _serve(model: Siglip) -> None:
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    while True:
        try:
            method, *arguments = pickle.load(sys.stdin.buffer)
        except (EOFError, pickle.UnpicklingError):  # the node has ended
            return
        try:
            reply = getattr(model, method)(*arguments)
        except OrthoError as error:
            reply = error
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve(Siglip(*map(Path, sys.argv[1:])))
