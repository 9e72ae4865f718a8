"""`ortho prepare` and `ortho fetch-words`."""

from ortho_recognition.cli.options import Arguments, Commands, command
from ortho_recognition.recognition.model_settings import ModelSettings


def add_commands(commands: Commands) -> None:
    about = "Download the weights and compile, so that later starts are quick and offline"
    command(commands, "prepare", about, prepare, ModelSettings, prints=False)
    about = "Download and prepare the word model (0.8 GB), which guesses names and finds things by free words"
    parser = command(commands, "fetch-words", about, fetch_words, prints=False)
    parser.add_argument("--weights", default="", help="Take the model from this folder, if it is there")
    parser.add_argument("--nouns", default="", help="Also prepare this list of your own names")


def prepare(arguments: Arguments) -> None:
    from ortho_recognition.io.messages.registration import warm_up_registration
    from ortho_recognition.perception.warm_up import warm_up_perception
    from ortho_recognition.recognition.recognizer import Recognizer

    Recognizer(**vars(ModelSettings.taken_from(vars(arguments)))).warm_up()
    warm_up_perception()
    warm_up_registration()


def fetch_words(arguments: Arguments) -> None:
    import numpy as np
    from tqdm import tqdm

    from ortho_recognition.core.photo import Photo
    from ortho_recognition.recognition.words.namer import Namer
    from ortho_recognition.recognition.words.siglip import fetch_files

    settings = ModelSettings.taken_from(vars(arguments))
    namer = Namer(settings)
    fetch_files(settings.weights_folder)
    for name in tqdm(names := namer.unread(), "reading the nouns", disable=None):
        namer.read_name(name)
    # Both networks are built here, so that no node has to.
    namer.match("any thing", [Photo(np.zeros((16, 16, 3), np.uint8))])
    print(f"The word model is ready, with {len(set(names))} names.")
