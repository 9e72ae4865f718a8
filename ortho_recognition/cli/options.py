"""Subcommands, and their flags from groups of settings."""

import argparse
import re
from collections.abc import Callable

from ortho_recognition.core.settings import TYPED, Settings, fields_of
from ortho_recognition.ros.node_settings import NAMESPACE

Arguments = argparse.Namespace
type Commands = argparse._SubParsersAction[argparse.ArgumentParser]


class _Typed(argparse.Action):
    """Also notes the name, so that a flag typed at its default value still overrides a parameter file."""

    def __call__(
        self, _: argparse.ArgumentParser, namespace: Arguments, value: object, _option: str | None = None
    ) -> None:
        setattr(namespace, self.dest, value)
        vars(namespace)[TYPED] += (self.dest,)


def command(
    commands: Commands,
    name: str,
    about: str,
    run: Callable[[Arguments], int | None],
    *groups: type[Settings],
    prints: bool = True,
) -> argparse.ArgumentParser:
    """A subcommand with a flag for each setting of the groups, and --json if it prints results."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(run=run, **{TYPED: ()})
    for field in fields_of(groups):
        flag, text = "--" + field.name.replace("_", "-"), field.metadata["about"].replace("%", "%%")
        if field.type is bool:
            parser.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default: {field.default})" if field.default else ""
            parser.add_argument(
                flag,
                action=_Typed,
                type=type(field.default),
                default=field.default,
                choices=field.metadata["choices"],
                help=text,
            )
    if prints:
        parser.add_argument("--json", action="store_true", help="Print the result as JSON")
    return parser


def add_namespace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", type=_namespace, default=NAMESPACE, help="Of the nodes (default: %(default)s)")


def _namespace(text: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a valid namespace: use names like my_robot/left")
    return "/" + text.strip("/")


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"must be from {least} to {2**32 - 1}")
        return int(text)

    return whole_number
