"""The settings as command-line flags."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from frameblend_ros.settings import AUTO, Settings, read_config, value_type


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--config",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="A node's YAML file. Later files override earlier ones, and flags override files",
    )
    for spec in fields(Settings):
        default = AUTO if spec.default is None else str(spec.default).lower() or "empty"
        group.add_argument(
            "--" + spec.name.replace("_", "-"),
            metavar="|".join(map(str, spec.metadata["choices"]))
            or {bool: "true|false", str: "TEXT"}.get(value_type(spec), "N"),
            help=f"{spec.metadata['description']} (default: {default})",
        )


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The values that the user gave, in files and in flags."""
    values: dict[str, Any] = {}
    for path in arguments.config:
        values |= read_config(path)
    flags = {spec.name: getattr(arguments, spec.name) for spec in fields(Settings)}
    return values | {name: value for name, value in flags.items() if value is not None}


def settings_from(arguments: argparse.Namespace) -> Settings:
    return Settings().updated(given_settings(arguments))
