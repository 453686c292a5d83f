"""Gathers what a shift report says. All of it comes from `find` and from the checked outline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from frameblend_ros.errors import UserError
from frameblend_ros.records import Browse, Coverage, Evidence, Finding, Lookup, Question, Status
from frameblend_ros.service.overview import Waypoint
from frameblend_ros.service.source import Source

OUTLINE_QUESTION = "What have you seen?"
OUTLINE_TOKENS = 192
ROUTE_POINTS = 256
_WITHOUT_TIME = re.compile(r"^[\d: ]*(days?, [\d:]+ )?(on \d+ \w+ )?")


@dataclass(frozen=True)
class Shift:
    name: str
    findings: list[Finding]
    coverage: Coverage
    outline: list[tuple[Evidence, str]]
    route: Sequence[Waypoint]

    def wall(self, t: float) -> datetime | None:
        """The time of day at a mission time, going by the nearest frame that is at hand."""
        shown = [seen for seen, _ in self.outline]
        shown += [sighting.evidence for found in self.findings for sighting in found.sightings]
        near = min(
            (seen for seen in shown if seen.wall_ns), key=lambda s: abs(s.t - t), default=None
        )
        if near is None:
            return None
        return datetime.fromtimestamp(round(near.wall_ns / 1e9 + t - near.t)).astimezone()


def find_all(source: Source, lookups: Sequence[Lookup]) -> list[Finding]:
    findings = [source.find(lookup) for lookup in lookups]
    if failed := next((found for found in findings if found.status != Status.OK), None):
        raise UserError(f"Cannot look for {failed.thing}: {failed.message}")
    return findings


def gather(source: Source, things: Sequence[str], since: float = 0, until: float = 0) -> Shift:
    findings = find_all(source, [Lookup(thing, since, until) for thing in things])
    answer = source.ask(Question(OUTLINE_QUESTION, since, until, OUTLINE_TOKENS))
    if answer.status != Status.OK:
        raise UserError(answer.message)
    # Each line starts with its frame's time. An engine that does not plan gives no such lines.
    lines = answer.text.splitlines() if answer.understood else []
    names = (_WITHOUT_TIME.sub("", line) for line in lines)
    outline = list(zip(answer.evidence, names, strict=False))
    covered = answer.coverage
    return Shift(source.state().name, findings, covered, outline, _route(source, covered))


def _route(source: Source, covered: Coverage) -> list[Waypoint]:
    """The overview spreads its poses over the whole mission, which leaves few for a part of it."""
    path = source.overview().path
    route = {at.t: at for at in path if covered.start <= at.t <= covered.end}
    if 2 * len(route) < len(path):
        count = min(ROUTE_POINTS, 2 + round(covered.end - covered.start))
        for t in np.linspace(covered.start, covered.end, count).tolist():
            seen = source.browse(Browse(t))
            if seen.pose and seen.pose.frame_id == path[0].pose.frame_id:
                route[seen.t] = Waypoint(seen.t, seen.pose)
    return sorted(route.values())
