"""The settings as ROS parameters."""

import logging
from dataclasses import Field, fields, replace
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from frameblend_ros.errors import UserError
from frameblend_ros.ros.launching import mission_dir_for
from frameblend_ros.settings import AUTO, Settings, value_type

log = logging.getLogger(__name__)
_SPECS = {spec.name: spec for spec in fields(Settings)}
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Parameters:
    """Keeps `settings` current. The node must have declared its overrides automatically."""

    def __init__(self, node: Node) -> None:
        declared: dict[str, Any] = node.get_parameters_by_prefix("")
        given = {name: parameter.value for name, parameter in declared.items()}
        _warn_of_strangers(given)
        settings = Settings().updated(_ours(given))
        folder = mission_dir_for(node.get_fully_qualified_name(), settings.mission_dir)
        self.settings = replace(settings, mission_dir=folder)
        for name, spec in _SPECS.items():
            if name in given:
                node.undeclare_parameter(name)
            value = getattr(self.settings, name)
            value = list(value) if isinstance(value, tuple) else value
            node.declare_parameter(
                name, AUTO if value is None else value, _descriptor(spec), ignore_override=True
            )
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, changes: list[Parameter]) -> SetParametersResult:
        try:
            self.settings = self.settings.updated(_ours({p.name: p.value for p in changes}))
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _ours(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in _SPECS}


def _warn_of_strangers(given: dict[str, Any]) -> None:
    """A robot's launch may give every node a parameter, so an unknown one is no reason to stop."""
    for name in given:
        if name not in _SPECS and not name.startswith(_ROS_OWN):
            try:
                Settings().updated({name: given[name]})
            except UserError as error:
                log.warning("Ignoring a parameter. %s", error)


def _descriptor(spec: Field[Any]) -> ParameterDescriptor:
    about = spec.metadata
    descriptor = ParameterDescriptor(
        description=about["description"],
        additional_constraints=", ".join(map(str, about["choices"])),
        read_only=not about["live"],
        dynamic_typing=True,  # a number may be `auto`, and `fps:=1` arrives as an integer
    )
    if about["limits"]:
        kind = value_type(spec)
        limits = dict(zip(("from_value", "to_value"), map(kind, about["limits"]), strict=True))
        if kind is int:
            descriptor.integer_range = [IntegerRange(**limits)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
    return descriptor
