"""Reads settings from the YAML files that the node takes, with no ROS."""

from pathlib import Path
from typing import Any

import yaml

from frameblend_ros.errors import UserError


def read_config(path: Path) -> dict[str, Any]:
    """Read the settings in a ROS parameter file, or in a plain YAML mapping."""
    try:
        document = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read the config file {path}: {error}") from error
    if not isinstance(document, dict):
        raise UserError(f"{path} must hold `name: value` lines or a node's ros__parameters.")
    sections = _node_sections(document, "")
    if not sections:
        return document
    # A robot's file may hold other nodes' sections too.
    ours = [name for name in sections if name.rsplit("/", 1)[-1] in ("frameblend", "*", "**")]
    if not ours and len(sections) > 1:
        raise UserError(f"{path} has no section for frameblend, only {', '.join(sections)}.")
    values = {key: value for name in ours or sections for key, value in sections[name].items()}
    values.pop("use_sim_time", None)
    return values


def _node_sections(tree: dict[str, Any], name: str) -> dict[str, dict[str, Any]]:
    if isinstance(tree.get("ros__parameters"), dict):
        return {name: tree["ros__parameters"]}
    return {
        node: values
        for key, branch in tree.items()
        if isinstance(branch, dict)
        for node, values in _node_sections(branch, f"{name}/{str(key).strip('/')}").items()
    }
