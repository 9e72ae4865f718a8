"""Start RViz in the frame that the objects come in, which only the running camera knows.

Launch runs this as a prefix: `python -m ortho_recognition.ros.launching.rviz NAMESPACE RVIZ ARGUMENT...`.
"""

import os
import sys
from contextlib import suppress

from ortho_recognition.core.errors import UnavailableError
from ortho_recognition.ros.client import Client


def frame_of_objects(namespace: str) -> str:
    """Waits for the camera's first frame."""
    with Client(namespace) as client:
        while True:
            with suppress(UnavailableError):
                return str(client.objects(lambda message: bool(message.header.frame_id)).header.frame_id)


if __name__ == "__main__":
    print("RViz starts with the camera's first frame", flush=True)
    with suppress(KeyboardInterrupt):
        os.execvp(sys.argv[2], [sys.argv[2], "-f", frame_of_objects(sys.argv[1]), *sys.argv[3:]])
