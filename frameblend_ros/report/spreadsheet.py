"""Sightings as CSV."""

import csv
import io
from collections.abc import Sequence

from frameblend_ros.records import Finding

COLUMNS = ("thing", "verdict", "start", "end", "confidence", "time", "id", "camera", "place")
COORDINATES = ("x", "y", "z", "frame_id")


def render_csv(findings: Sequence[Finding]) -> bytes:
    """A thing with no sighting has one row, for its verdict. The mark tells Excel the encoding."""
    text = io.StringIO()
    names = [*COLUMNS, *(f"{of}_{name}" for of in ("position", "pose") for name in COORDINATES)]
    table = csv.DictWriter(text, names, extrasaction="ignore")
    table.writeheader()
    for finding in map(Finding.to_json, findings):
        for sighting in finding["sightings"] or [{"evidence": {}}]:
            row = finding | sighting | sighting["evidence"]
            for of in ("position", "pose"):
                row |= {f"{of}_{name}": value for name, value in (row.get(of) or {}).items()}
            table.writerow({name: _cell(value) for name, value in row.items()})
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value
