"""`ortho run`."""

import os
import select
import sys
import tempfile
import time
from pathlib import Path

from ortho_recognition.cli.options import Arguments, Commands, add_namespace, command
from ortho_recognition.io.messages.topics import PRESETS
from ortho_recognition.ros.launching.parameter_file import normalised
from ortho_recognition.ros.launching.processes import Processes
from ortho_recognition.ros.launching.system import GROUPS, plan_system
from ortho_recognition.ros.node_settings import ReplaySettings


def add_commands(commands: Commands) -> None:
    parser = command(
        commands, "run", "Start the nodes on live topics, or on a recording", run, *GROUPS, ReplaySettings, prints=False
    )
    parser.add_argument("source", nargs="?", type=Path, help="A bag, depth folder or cloud file to replay")
    parser.add_argument("--camera", choices=PRESETS, help="Use this driver's usual topics")
    add_namespace(parser)
    parser.add_argument("--params", type=Path, help="A ROS parameter file; flags override it")
    parser.add_argument("--no-web", dest="web", action="store_false", help="Do not serve the teacher's page")


def run(arguments: Arguments) -> None:
    plans = plan_system(vars(arguments))
    with Processes() as processes, tempfile.TemporaryDirectory() as scratch:
        files = (
            ["--params-file", str(normalised(arguments.params, Path(scratch), arguments.namespace))]
            if arguments.params
            else []
        )
        processes.start_nodes(plans, "-r", f"__ns:={arguments.namespace}", *files)
        _supervise(processes, arguments)


def _supervise(processes: Processes, arguments: Arguments) -> None:
    has_keyboard = bool(arguments.source) and sys.stdin.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    if has_keyboard:
        print("Press Enter to pause or resume the recording, and Ctrl-C to stop.", flush=True)
    paused = arguments.hold
    try:
        while True:
            if "replay" in processes.restart_crashed():
                paused = arguments.hold
            if not has_keyboard:
                time.sleep(0.2)
            elif select.select([sys.stdin], [], [], 0.2)[0] and (has_keyboard := bool(sys.stdin.readline())):
                from ortho_recognition.ros.client import Client

                with Client(arguments.namespace) as client:
                    print(client.call("replay/pause", data=(paused := not paused)).message, flush=True)
    except KeyboardInterrupt:
        return
