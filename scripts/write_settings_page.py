"""Print docs/settings.md from the dataclass. A test fails when the two differ."""

from dataclasses import fields

from frameblend_ros.models.registry import BACKBONES
from frameblend_ros.settings import AUTO, Settings

HEAD = """# Settings

A setting has one name as a ROS parameter, a launch argument, a YAML key and, with dashes, a flag.
`--config FILE` reads the node's own YAML files. Those marked live can change while a node runs.

| Name | Default | Values | Meaning |
|---|---|---|---|"""

PRESETS = """
## What `auto` is for each backbone

`window_blocks` and `recompute_blocks` are `prefill_window` and `recompute_budget` in
[blocks](method.md#backbones).
"""


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    print(HEAD)
    for spec in fields(Settings):
        about = spec.metadata
        default = AUTO if spec.default is None else str(spec.default).lower()
        limits = "{:g} to {:,.0f}".format(*about["limits"]) if about["limits"] else ""
        values = ", ".join(map(str, about["choices"])) or limits
        print(
            row(f"`{spec.name}`", default, values, about["description"] + ". Live" * about["live"])
        )
    print(PRESETS)
    print(row("", *BACKBONES), "|---" * (len(BACKBONES) + 1) + "|", sep="\n")
    presets = [backbone.preset._asdict() for backbone in BACKBONES.values()]
    for name in presets[0]:
        if name not in ("hermes_recency", "calibration"):  # not settings
            print(row(f"`{name}`", *(preset[name] for preset in presets)))


if __name__ == "__main__":
    main()
