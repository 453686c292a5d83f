"""The lists in things.yaml."""

from pathlib import Path

import yaml

_LISTS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
RIVALS: list[str] = _LISTS["rivals"].split(", ")
CATEGORIES = {name: members.split(", ") for name, members in _LISTS["categories"].items()}
PEOPLE = frozenset(_LISTS["people"].split(", "))
MOVERS = PEOPLE.union(CATEGORIES["animal"], CATEGORIES["vehicle"], _LISTS["movers"].split(", "))
COMMON = sorted({*RIVALS, *_LISTS["others"].split(", ")}.union(*CATEGORIES.values()))
