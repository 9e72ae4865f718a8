"""`ortho prepare`."""

from ortho_recognition.cli.options import Arguments, Commands, command
from ortho_recognition.recognition.model_settings import ModelSettings


def add_commands(commands: Commands) -> None:
    about = "Download the weights and compile, so that later starts are quick and offline"
    command(commands, "prepare", about, prepare, ModelSettings, prints=False)


def prepare(arguments: Arguments) -> None:
    from ortho_recognition.io.messages.registration import warm_up_registration
    from ortho_recognition.perception.warm_up import warm_up_perception
    from ortho_recognition.recognition.recognizer import Recognizer

    Recognizer(**vars(ModelSettings.taken_from(vars(arguments)))).warm_up()
    warm_up_perception()
    warm_up_registration()
