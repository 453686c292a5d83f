"""Imports point one way."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "frameblend_ros"
# A part may import only those on lower lines.
LAYERS = (
    "cli",
    "console evaluation bench agent",
    "report",
    "ros",
    "service",
    "engine",
    "questions",
    "mission recordings",
    "kv",
    "store",
    "models camera",
    "settings",
    "records",
    "errors msg srv action",
)
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.split()}
ROS = {"rclpy", "ament_index_python", "std_srvs", "rcl_interfaces", "builtin_interfaces"}


def imports():
    """Yield each part of the package with each name that it imports, split at the dots."""
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                lead = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((part, lead + alias.name.split(".")) for alias in node.names)


def test_each_part_imports_only_lower_ones():
    used = {(part, name[1]) for part, name in imports() if name[0] == PACKAGE.name}
    assert ("engine", "mission") in used
    assert {(part, other) for part, other in used if DEPTH[other] <= DEPTH[part]} <= {
        (part, part) for part in DEPTH
    }


def test_only_the_ros_folder_imports_ros():
    assert {part for part, name in imports() if name[0] in ROS or "_msgs" in name[0]} == {"ros"}


def test_only_the_shared_words_lie_at_the_top():
    loose = {file.stem for file in PACKAGE.glob("*.py")}
    assert loose == {"__init__", "records", "settings", "errors"}
