"""Turns the desk into the events that keep one page up to date."""

import base64
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from time import monotonic
from typing import Any

from frameblend_ros.console.desk import Desk, Exchange
from frameblend_ros.records import Alert, Evidence
from frameblend_ros.service.overview import Floor, Waypoint
from frameblend_ros.service.source import State

Event = tuple[str, Any]  # a name, and its JSON
PICTURED_SIGHTINGS = 12  # the newest; the rest are only marked


class Events:
    """Sends only what has changed, so a slow page gets fewer events and never a backlog."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._sent: dict[str, object] = {}

    def changes(self) -> Iterator[Event]:
        source = self._desk.source
        exchanges = self._desk.exchanges()
        # The state goes once a second even if unchanged, so that the page notices a dead link.
        now = {"state": (source.state(), int(monotonic())), **source.overview()._asdict()}
        now |= {"alerts": source.alerts(), "kept": list(exchanges)}
        sent = self._sent
        self._sent = {**now, **exchanges}
        for name, value in now.items():
            if name not in sent or sent[name] != value:
                yield name, _JSON[name](value)
        for key, exchange in exchanges.items():
            if sent.get(key) != exchange:
                yield "answer", _exchange(key, exchange)


def frame_json(seen: Evidence, pictured: bool = True) -> dict[str, Any]:
    return seen.to_json() | {"image": _data_url(seen.thumbnail) if pictured else ""}


def _state(timed: tuple[State, int]) -> dict[str, Any]:
    state, _ = timed
    health = {
        part: {"level": it.level.name.lower(), "message": it.message, "values": it.texts()}
        for part, it in sorted(state.health.items())
    }
    return vars(state) | {"health": health, "mission": state.value("mission")}


def _path(path: tuple[Waypoint, ...]) -> dict[str, Any]:
    points = [{"t": t, "x": round(pose.x, 3), "y": round(pose.y, 3)} for t, pose in path]
    return {"points": points, "frame_id": path[-1].pose.frame_id if path else ""}


def _floor(floor: Floor | None) -> dict[str, Any] | None:
    if floor is None or not all(map(math.isfinite, (floor.width, floor.origin.x, floor.origin.y))):
        return None
    size = {"width": floor.width, "height": floor.height}
    return {"image": _data_url(floor.png, "png"), "origin": asdict(floor.origin), **size}


def _alerts(alerts: list[Alert]) -> list[dict[str, Any]]:
    return [a.to_json() | {"evidence": frame_json(a.sighting.evidence, False)} for a in alerts]


def _exchange(key: str, exchange: Exchange) -> dict[str, Any]:
    answer = exchange.answer.to_json()
    answer["evidence"] = list(map(frame_json, exchange.answer.evidence))
    if exchange.finding:
        answer["sightings"] = [
            sighting.to_json()
            | {"evidence": frame_json(sighting.evidence, age < PICTURED_SIGHTINGS)}
            for age, sighting in enumerate(exchange.finding.sightings[::-1])
        ]
    answer["span"] = [exchange.request.since, exchange.request.until]
    return answer | {"id": key, "done": exchange.done, "mission": exchange.mission}


def _data_url(data: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}" if data else ""


_JSON: dict[str, Callable[[Any], Any]] = {
    "state": _state,
    "thumbnail": _data_url,
    "path": _path,
    "watched": lambda watched: [{"start": a, "end": b, "wall": ns / 1e9} for a, b, ns in watched],
    "places": lambda places: [place._asdict() for place in places],
    "floor": _floor,
    "alerts": _alerts,
    "kept": list,
}
