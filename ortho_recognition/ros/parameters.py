"""Declare groups of settings as ROS parameters."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from ortho_recognition.core.errors import InputError, unknown_choice
from ortho_recognition.core.settings import Settings


def declare[Group: Settings](
    node: Node, group: type[Group], live: Iterable[str] = (), on_change: Callable[[Group], None] | None = None
) -> Group:
    """The group's values at start. The `live` ones may be set later, which calls `on_change`."""
    fields = dataclasses.fields(group)
    for field in fields:
        _declare(node, field, read_only=field.name not in live)

    def current(changes: Iterable[Any] = ()) -> Group:
        values = {field.name: node.get_parameter(field.name).value for field in fields}
        return group.taken_from(values | {parameter.name: parameter.value for parameter in changes})

    def check(changes: list[Any]) -> SetParametersResult:
        if on_change is not None and any(parameter.name in live for parameter in changes):
            try:
                on_change(current(changes))
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)
    return current()


def refuse_unknown(node: Node) -> None:
    """ROS ignores a parameter that no node declares, which hides a typing mistake."""
    known = [name for name in node.get_parameters_by_prefix("") if not name.startswith("qos_overrides")]
    # rclpy offers no public way to list the overrides.
    for name in node._parameter_overrides:
        if name not in known and not name.startswith("qos_overrides"):
            raise unknown_choice(f"parameter of {node.get_name()}:", name, known)


def _declare(node: Node, field: dataclasses.Field[Any], read_only: bool) -> None:
    about, bounds, choices = (field.metadata[key] for key in ("about", "bounds", "choices"))
    # Typing is left to the settings, which take a whole number where YAML has dropped a decimal point.
    descriptor = ParameterDescriptor(description=about, read_only=read_only, dynamic_typing=True)
    if choices:
        descriptor.additional_constraints = "one of: " + ", ".join(map(str, choices))
    if bounds and field.type is int:
        descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1], step=1)]
    elif bounds:
        descriptor.floating_point_range = [FloatingPointRange(from_value=bounds[0], to_value=bounds[1])]
    try:
        node.declare_parameter(field.name, field.default, descriptor)
    except ParameterException as error:
        raise InputError(f"bad value for the parameter {field.name}: {error}") from error
