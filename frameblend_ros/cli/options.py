"""The flags that several commands share: the settings, above all."""

import argparse
import math
from dataclasses import fields
from pathlib import Path
from typing import Any

from frameblend_ros.cli.config_file import read_config
from frameblend_ros.settings import AUTO, Settings, value_type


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


def add_questions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("questions", nargs="+", metavar="question", help="Each in its own quotes")
    add_bounds(parser)
    add_json(parser)


def add_bounds(parser: argparse.ArgumentParser, verb: str = "Search") -> None:
    for bound in ("since", "until"):
        parser.add_argument(
            f"--{bound}",
            type=float,
            default=0.0,
            metavar="SECONDS",
            help=f"{verb} only {bound} this time after the first frame. Negative: before the last",
        )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print one line of JSON for each")


def add_rate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=positive, default=1.0, help="Speed (default: 1, real time)")


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be above zero, not {text}")
    return float(text)
