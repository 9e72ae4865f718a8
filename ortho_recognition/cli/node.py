"""`ortho node`, which is what `ortho run` and the launch files start."""

import argparse
import os
from functools import partial
from importlib import import_module

from ortho_recognition.cli.options import Arguments, Commands, command
from ortho_recognition.ros.environment import on_a_fresh_port, tune_for_streaming
from ortho_recognition.ros.launching.restarts import RESTARTED_NODES
from ortho_recognition.runtime.stopping import on_stop_signal

NODES = {
    "perception": "ros.perception.node.PerceptionNode",
    "recognition": "ros.recognition.node.RecognitionNode",
    "replay": "ros.replay.node.ReplayNode",
    "web": "ros.page.node.WebNode",
    "gazebo": "ros.gazebo.node.GazeboNode",
    "serve_a_drink": "ros.drink.node.ServeADrinkNode",
}


def add_commands(commands: Commands) -> None:
    parser = command(commands, "node", "Run one node, with ROS arguments", run_node, prints=False)
    parser.add_argument("name", choices=NODES)
    parser.add_argument("ros_arguments", nargs=argparse.REMAINDER)


def run_node(arguments: Arguments) -> None:
    # Until it spins, a node has acknowledged nothing, and its children end with it.
    on_stop_signal(lambda: os._exit(0))
    tune_for_streaming()
    from ortho_recognition.ros.spin import spin

    module, _, name = NODES[arguments.name].rpartition(".")
    node = getattr(import_module(f"ortho_recognition.{module}"), name)
    spin(partial(on_a_fresh_port, node) if arguments.name in RESTARTED_NODES else node, arguments.ros_arguments)
