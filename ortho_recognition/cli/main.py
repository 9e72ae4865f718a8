"""The entry point: parse, run, and turn refusals into one line."""

import argparse
import json
import os
import sys
from typing import NoReturn

from ortho_recognition import __version__
from ortho_recognition.cli import (
    benchmark,
    demo,
    detect,
    doctor,
    evaluate,
    find,
    memory,
    node,
    prepare,
    run,
    serve_a_drink,
    talk,
    train,
)
from ortho_recognition.core.errors import OrthoError
from ortho_recognition.runtime.stopping import interruptible

RESEARCH_MODULES = (
    "torch",
    "timm",
    "transformers",
    "open3d",
    "matplotlib",
    "jinja2",
    "airo_models",
    "toppra",
    "ur_analytic_ik",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("ortho", description="Teach a robot new objects by showing them.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    everyday = (run, node, detect, talk, find, memory, doctor, demo, prepare)
    for module in (*everyday, serve_a_drink, train, evaluate, benchmark):
        module.add_commands(commands)
    return parser


def main() -> NoReturn:
    arguments = build_parser().parse_args()
    try:
        with interruptible():
            sys.exit(arguments.run(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (OrthoError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if error.name not in (*RESEARCH_MODULES, "rclpy"):
            raise
        message = (
            f"this command needs {error.name}: run `make setup`, or install the package with its [research,arm] extras"
        )
    if getattr(arguments, "json", False):
        print(json.dumps({"success": False, "message": message}))
    sys.exit(f"ortho: {message}")
