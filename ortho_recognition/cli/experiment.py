"""What the protocols of `ortho evaluate` share: their flags, their model, and their report."""

import argparse
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ortho_recognition.cli.options import Arguments, Commands, at_least, command
from ortho_recognition.cli.output import show_figures
from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.runtime.allocator import keep_freed_memory

if TYPE_CHECKING:
    from numpy.random import Generator

    from ortho_recognition.core.arrays import Array
    from ortho_recognition.core.cloud import ObjectCloud
    from ortho_recognition.evaluation.result import Result
    from ortho_recognition.perception.segmenter import Segmenter
    from ortho_recognition.recognition.encoders.base import Encoder
    from ortho_recognition.recognition.learners.base import Learner

FUSION_PARTS = ("shape", "size", "color", "picture")


class Experiment:
    """One run's arguments, and the model that they name. Heavy modules load on first use, so that --help is quick."""

    def __init__(self, arguments: Arguments) -> None:
        self.arguments, self.settings = arguments, ModelSettings.taken_from(vars(arguments))
        self._left_out = getattr(arguments, "without", ())
        if self._left_out and self.settings.model != "fusion":
            raise InputError("--without only applies to fusion")

    @cached_property
    def rng(self) -> "Generator":
        import numpy as np

        return np.random.default_rng(self.arguments.seed)

    @cached_property
    def encoder(self) -> "Encoder":
        from ortho_recognition.recognition.models import build_encoder

        return build_encoder(self.settings)

    @cached_property
    def segmenter(self) -> "Segmenter":
        from ortho_recognition.perception.segmenter import Segmenter

        return Segmenter(weights=self.settings.weights)

    def new_learner(self) -> "Learner":
        from ortho_recognition.recognition.models import build_learner

        return build_learner(self.settings, self.encoder)

    def encode(self, clouds: "list[ObjectCloud]") -> "Array":
        from ortho_recognition.recognition.encoders.base import encode_as_stored

        return self.ablated(encode_as_stored(self.encoder, clouds))

    def ablated(self, features: "Array") -> "Array":
        from ortho_recognition.recognition.encoders.fusion import without

        return without(features, self._left_out) if self._left_out else features


def add_protocol(
    protocols: Commands,
    name: str,
    about: str,
    run: "Callable[[Experiment], Result]",
    *groups: type[Settings],
    runs: int = 0,
    ablations: bool = True,
) -> argparse.ArgumentParser:
    """The caller adds the argument `data`."""
    parser = command(protocols, name, about, partial(_report, name, run), *groups)
    parser.add_argument(
        "--output", type=Path, default=Path("results"), help="Folder for the report (default: %(default)s)"
    )
    parser.add_argument("--seed", type=at_least(0), default=0)
    if runs:
        about = "Runs, orders, draws or generated scenes (default: %(default)s)"
        parser.add_argument("--runs", type=at_least(1), default=runs, help=about)
    if ablations:
        parser.add_argument(
            "--without", nargs="+", choices=FUSION_PARTS, default=[], help="Parts of fusion to leave out"
        )
    return parser


def _report(protocol: str, run: "Callable[[Experiment], Result]", arguments: Arguments) -> None:
    keep_freed_memory()
    result = run(Experiment(arguments))
    settings = {key: value for key, value in vars(arguments).items() if key not in ("run", "given", "json", "output")}
    first = next(iter(arguments.data), None) if isinstance(arguments.data, list) else arguments.data
    data = (
        "modelnet10" if settings.get("categories") == "modelnet10" else first.resolve().name if first else "generated"
    )
    parts = (protocol, data, settings.get("model"), *(f"without-{part}" for part in settings.get("without", ())))
    report = result.write(arguments.output, "-".join(filter(None, parts)).replace(":", "-"), settings)
    show_figures(arguments, result.summary)
    print(f"report: {report}", file=sys.stderr)
