"""A shift as one HTML file, which needs no network."""

import math
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import jinja2
import numpy as np

from frameblend_ros.questions import phrasing
from frameblend_ros.records import Verdict
from frameblend_ros.report.shift import Shift

MAX_PICTURES = 24  # of one thing: its newest sightings. The rest are listed
WIDTH = 640  # of the route's drawing
MAX_HEIGHT = 300
MARGIN = 24
PIN = 16
JOINED_SECONDS = 20  # a line between poses further apart would be a way that nobody went


class Drawing(NamedTuple):
    height: float
    strokes: list[str]  # the route, broken at the gaps
    pins: list[tuple[float, float, int, bool]]  # x, y, a thing's number or 0, and if it is its own
    scale: tuple[float, float]  # a bar's metres, and its length


def render_page(shift: Shift) -> str:
    def when(t: float, dated: bool = False) -> str:
        if not (wall := shift.wall(t)):
            return phrasing.clock(t)
        start = shift.wall(shift.coverage.start)
        dated = dated or bool(start and start.date() != wall.date())
        return f"{wall.day} {wall:%b %Y}, {wall:%H:%M:%S}" if dated else f"{wall:%H:%M:%S}"

    loader = jinja2.PackageLoader("frameblend_ros.report", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters |= {"when": when, "duration": phrasing.duration, "roughly": phrasing.roughly}
    pages.filters["inline"] = lambda jpeg: f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    cameras = {s.evidence.camera for found in shift.findings for s in found.sightings}
    return pages.get_template("shift.html").render(
        shift=shift,
        drawing=_drawing(shift) if shift.route else None,
        missed=sum(end - start for start, end in shift.coverage.gaps),
        several_cameras=len(cameras | {seen.camera for seen, _ in shift.outline}) > 1,
        width=WIDTH,
        most_pictures=MAX_PICTURES,
    )


def _drawing(shift: Shift) -> Drawing:
    marks = {
        (at.x, at.y, number, at is sighting.evidence.position): None
        for number, found in enumerate(shift.findings, 1)
        for sighting in found.sightings[-MAX_PICTURES:]
        if found.verdict is Verdict.SEEN
        and (at := sighting.evidence.position or sighting.evidence.pose)
        and at.frame_id == shift.route[0].pose.frame_id
    }
    route = np.array([(at.pose.x, at.pose.y) for at in shift.route])
    points = np.concatenate([route, np.reshape([mark[:2] for mark in marks], (-1, 2))])
    extent = np.ptp(points, axis=0).clip(min=1)
    scale = min((WIDTH - 2 * MARGIN) / extent[0], MAX_HEIGHT / extent[1])
    height = extent[1] * scale + 3 * MARGIN
    middle = (points.min(0) + points.max(0)) / 2
    drawn = (points - middle) * (scale, -scale) + (WIDTH / 2, (height - MARGIN) / 2)
    times = [at.t for at in shift.route]
    ends = np.union1d(
        np.searchsorted(times, [end for _, end in shift.coverage.gaps]),
        np.flatnonzero(np.diff(times) > JOINED_SECONDS) + 1,
    )
    strokes = [_stroke(part) for part in np.split(drawn[: len(route)], ends)]
    pins: list[tuple[float, float, int, bool]] = []
    placed = zip(drawn[len(route) :].tolist(), marks, strict=True)
    # A thing's own position first, then the rarer things. A pin that would cover one is only a dot.
    counts = Counter(mark[2] for mark in marks)
    for (x, y), (_, _, number, own) in sorted(placed, key=lambda p: (not p[1][3], counts[p[1][2]])):
        clear = all(math.hypot(x - pin[0], y - pin[1]) > PIN for pin in pins if pin[2])
        pins.append((x, y, number * clear, own))
    pins.sort(key=lambda pin: pin[2])
    metres = 10.0 ** np.floor(np.log10(WIDTH / 3 / scale))
    return Drawing(height, strokes, pins, (metres, metres * scale))


def _stroke(points: Sequence[np.ndarray] | np.ndarray) -> str:
    """The first point comes twice, so that a lone one is drawn as a dot."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in (*points[:1], *points))
