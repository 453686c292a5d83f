"""Turns the desk into the events that keep one page up to date."""

import base64
from collections.abc import Iterator
from time import monotonic
from typing import Any

from frameblend_ros.console.desk import Desk, Exchange
from frameblend_ros.service.overview import Overview
from frameblend_ros.service.source import State

Event = tuple[str, Any]  # a name, and its JSON


class Events:
    """Sends only what has changed, so a slow page gets fewer events and never a backlog."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._sent: dict[str, object] = {}

    def changes(self) -> Iterator[Event]:
        state = self._desk.source.state()
        overview = self._desk.source.overview()
        exchanges = self._desk.exchanges()
        # The state goes once a second even if unchanged, so that the page notices a dead link.
        now = {"state": (state, int(monotonic())), "overview": overview, "kept": list(exchanges)}
        sent = self._sent
        self._sent = {**now, **exchanges}
        changed = {key for key, value in self._sent.items() if sent.get(key) != value}
        if "state" in changed:
            yield "state", _state(state)
        if "overview" in changed:
            yield "overview", _overview(overview)
        if "kept" in changed:
            yield "kept", now["kept"]
        for key, exchange in exchanges.items():
            if key in changed:
                yield "answer", _exchange(key, exchange)


def _state(state: State) -> dict[str, Any]:
    health = {
        part: {"level": it.level.name.lower(), "message": it.message, "values": it.texts()}
        for part, it in sorted(state.health.items())
    }
    return vars(state) | {"health": health, "mission": state.value("mission")}


def _overview(overview: Overview) -> dict[str, Any]:
    path = [{"t": t, "x": round(pose.x, 3), "y": round(pose.y, 3)} for t, pose in overview.path]
    return {"image": _data_url(overview.thumbnail), "path": path}


def _exchange(key: str, exchange: Exchange) -> dict[str, Any]:
    answer = exchange.answer.to_json()
    question = exchange.question
    for shown, seen in zip(answer["evidence"], exchange.answer.evidence, strict=True):
        shown["image"] = _data_url(seen.thumbnail)
    answer["limited"] = bool(question.since or question.until)
    return answer | {"id": key, "done": exchange.done, "mission": exchange.mission}


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else ""
