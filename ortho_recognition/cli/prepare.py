"""`ortho prepare`."""

from typing import Any

from ortho_recognition.cli.options import Arguments, command
from ortho_recognition.recognition.model_settings import ModelSettings


def add_commands(commands: Any) -> None:
    about = "Download the weights and compile, so that later starts are quick and offline"
    command(commands, "prepare", about, prepare, ModelSettings, prints=False)


def prepare(arguments: Arguments) -> None:
    from ortho_recognition import Recognizer
    from ortho_recognition.warm_up import warm_up_perception

    Recognizer(**vars(ModelSettings.taken_from(vars(arguments)))).warm_up()
    warm_up_perception()
