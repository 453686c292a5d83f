"""The flags that several commands share: the settings, above all."""

import argparse
import math
from dataclasses import fields
from pathlib import Path
from typing import Any

from frameblend_ros.cli.config_file import read_config
from frameblend_ros.errors import UserError
from frameblend_ros.settings import AUTO, Settings, value_type

# The settings, by what uses them. --help lists them in this order.
_GROUPS = {
    "models": "model device dtype scene_index region_index",
    "sampling a recording": "fps rotate index_fps merge_still_frames",
    "a bag's topics": "image_topic depth_topic pose_topic tf_topic robot_frame pose_tolerance",
    "the map": "map_frame places",
    "saving a mission": "mission_dir keep_days disk_budget_gib",
    "answers": "max_tokens focus_context match_margin layer_weight repetition_penalty "
    "retrieve_frames recent_frames recompute recompute_budget cacheblend_ratio "
    "hermes_retrieve_tokens",
    "the memory": "host_budget_gib memory prefill_window cache_budget hermes_reindex fast_cuda",
    "an operator": "watch allow_forget",
    "the node": "frame_queue question_queue image_reliability",
}
MODELS, SAMPLING, TOPICS, MAP, SAVING, ANSWERS, MEMORY, OPERATOR, NODE = (
    frozenset(names.split()) for names in _GROUPS.values()
)
LOOKING = MODELS | SAMPLING | TOPICS | MAP | SAVING | MEMORY
ASKING = LOOKING | ANSWERS


def add_settings(parser: argparse.ArgumentParser, offered: frozenset[str]) -> None:
    """A config file may hold any setting, since it is the node's too."""
    group = parser.add_argument_group("settings")
    group.add_argument(
        "--config",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="A node's YAML file. Later files override earlier ones, and flags override files",
    )
    specs = {spec.name: spec for spec in fields(Settings)}
    for title, names in _GROUPS.items():
        group = parser.add_argument_group(title)
        for spec in (specs[name] for name in names.split() if name in offered):
            default = AUTO if spec.default is None else str(spec.default).lower() or "empty"
            group.add_argument(
                flag_of(spec.name),
                metavar="|".join(map(str, spec.metadata["choices"]))
                or {bool: "true|false", str: "TEXT"}.get(value_type(spec), "N"),
                help=f"{spec.metadata['description']} (default: {default})",
            )


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {spec.name: getattr(arguments, spec.name, None) for spec in fields(Settings)}
    return {name: value for name, value in flags.items() if value is not None}


def refuse_flags(arguments: argparse.Namespace, unused: frozenset[str], reason: str) -> None:
    if given := sorted(unused.intersection(given_flags(arguments))):
        raise UserError(f"{', '.join(map(flag_of, given))} would do nothing: {reason}.")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The values that the user gave, in files and in flags."""
    values: dict[str, Any] = {}
    for path in arguments.config:
        values |= read_config(path)
    return values | given_flags(arguments)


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
