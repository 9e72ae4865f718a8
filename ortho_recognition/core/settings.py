"""Typed settings. One declaration feeds the checks, the ROS parameters, the flags and the docs."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

from ortho_recognition.core.errors import InputError, unknown_choice

TYPED = "typed"  # among a command's or a launch file's values, the names of those that the user typed
FAR = 1e4  # metres
KINDS: dict[Any, Any] = {str: (str, PathLike), int: Integral, float: Real, bool: bool}


def setting(default: Any, description: str, bounds: tuple[float, float] | None = None, choices: Any = None) -> Any:
    return dataclasses.field(default=default, metadata={"about": description, "bounds": bounds, "choices": choices})


def boxes(name: str, text: str) -> list[tuple[tuple[float, ...], tuple[float, ...]]]:
    """Lower and upper corners, from 'x_min y_min z_min x_max y_max z_max' groups separated by semicolons."""
    try:
        words = [part.replace(",", " ").split() for part in text.split(";") if part.strip()]
        # "inf" is a natural way to write a wall, but a box needs a finite centre.
        groups = [tuple(min(max(float(word), -FAR), FAR) for word in part) for part in words]
    except ValueError:
        groups = [()]
    if not all(len(values) == 6 and all(values[axis] < values[axis + 3] for axis in range(3)) for values in groups):
        raise InputError(f"{name} must be three lower limits and then three upper ones, not {text!r}")
    return [(values[:3], values[3:]) for values in groups]


def fields_of(groups: Iterable[type["Settings"]]) -> list[dataclasses.Field[Any]]:
    """Each name once. A setting that several groups have is one flag, which the last of them describes."""
    return list({field.name: field for group in groups for field in dataclasses.fields(group)}.values())


@dataclass(frozen=True)
class Settings:
    """Base of every group of settings. Construction refuses a value outside its bounds or choices."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, bounds, choices = getattr(self, field.name), field.metadata["bounds"], field.metadata["choices"]
            if not isinstance(value, KINDS[field.type]) or isinstance(value, bool) != (field.type is bool):
                raise InputError(f"{field.name} must be of type {type(field.default).__name__}, not {value!r}")
            if bounds and not bounds[0] <= value <= bounds[1]:
                raise InputError(f"{field.name} must be from {bounds[0]} to {bounds[1]}, not {value}")
            if choices and value not in choices:
                raise unknown_choice(field.name, value, choices)

    @classmethod
    def chosen_in(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """This group's settings that the user chose, checked. The rest are left to a parameter file or the default.

        A setting is chosen if it differs from its default, or if it was typed: `values[TYPED]` names those.
        """
        defaults, typed = vars(cls()), values.get(TYPED, ())
        checked = vars(cls.taken_from(values))
        return {
            name: value
            for name, value in checked.items()
            if name in values and (name in typed or value != defaults[name])
        }

    @classmethod
    def taken_from(cls, values: Any) -> Self:
        """This group's settings out of a mapping that may hold others too."""
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values})
