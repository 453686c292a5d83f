"""Raises an alert when a thing comes into view, and when it has gone."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from frameblend_ros.mission.mission import Mission
from frameblend_ros.mission.pictures import is_blank
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.found import Found, Run, View, chance
from frameblend_ros.questions.locating import MAX_RAYS, Locating
from frameblend_ros.questions.planner import thing_named
from frameblend_ros.questions.stretches import are_apart
from frameblend_ros.questions.vocabulary import Vocabulary
from frameblend_ros.records import Alert, Event, Verdict
from frameblend_ros.store.entries import Entry
from frameblend_ros.store.shelf import Missing

STAYS = chance(-3.0)  # the confidence that keeps a thing in view, once it has been SEEN


@dataclass
class _InView:
    first: View
    last: View
    clearest: list[View]
    cameras: set[str]  # that have not yet seen it go
    missed: dict[str, float] = field(default_factory=dict)  # since when, by camera


class Watches:
    """What is in view is journaled, so that a restart repeats no alert."""

    def __init__(self, mission: Mission, vocabulary: Vocabulary, live: bool = True) -> None:
        self._live = live
        self._mission = mission
        self._finder = Finder(mission, vocabulary, on_watch=True)
        self._shelf = mission.journal.shelf("alerts")
        self._verdicts: dict[str, dict[str, tuple[int, Found]]] = {}  # by thing, then by camera
        self._in_view: dict[str, _InView] = {}
        with suppress(Missing):
            if live:
                self._restore()

    def watch(self, things: Sequence[str]) -> None:
        self._verdicts = {thing: self._verdicts.get(thing, {}) for thing in things}
        self._in_view = {name: seen for name, seen in self._in_view.items() if name in things}

    def drop_erased(self) -> None:
        """A sighting goes on without its erased frames, if it has others."""
        for thing, seen in list(self._in_view.items()):
            views = (seen.first, *seen.clearest, seen.last)
            kept = [view for view in views if view.entry.keyframe in self._mission.pictures]
            if kept:
                seen.first = min(kept, key=lambda view: view.entry.t)
                seen.last = max(kept, key=lambda view: view.entry.t)
                seen.clearest = kept[-MAX_RAYS:]
            else:
                del self._in_view[thing]

    def check(self, entry: Entry) -> list[Alert]:
        """`entry` is the newest frame. A still glance has the id of its camera's frame before."""
        alerts = [alert for thing in self._verdicts for alert in self._check(thing, entry)]
        if alerts and self._live:
            state = {
                thing: [seen.first.entry.id, seen.first.box, seen.first.log_odds]
                for thing, seen in self._in_view.items()
            }
            self._shelf.put(
                int(self._mission.timeline.columns["id"][-1]), json.dumps(state).encode()
            )
            self._mission.journal.flush()
        return alerts

    def _check(self, thing: str, entry: Entry) -> Iterator[Alert]:
        found = self._found(thing, entry)
        seen = self._in_view.get(thing)
        view = found.runs[0].best._replace(entry=entry) if found.runs else None
        if seen and view and found.confidence >= STAYS:
            since = seen.missed.pop(entry.camera, None)
            # Frames may be too few to have shown the whole of an absence.
            if since is None or not are_apart(0, entry.t - seen.last.entry.t, self._fps):
                seen.last = view
                seen.cameras.add(entry.camera)
                if view.entry.keyframe not in (other.entry.keyframe for other in seen.clearest):
                    seen.clearest = sorted([*seen.clearest, view], key=lambda v: v.log_odds)[
                        -MAX_RAYS:
                    ]
                return
            yield self._alert(thing, Event.GONE, self._in_view.pop(thing))
        elif seen:
            if self._has_gone(seen, entry):
                yield self._alert(thing, Event.GONE, self._in_view.pop(thing))
            return
        if view and found.verdict is Verdict.SEEN:
            self._in_view[thing] = _InView(view, view, [view], {entry.camera})
            yield self._alert(thing, Event.APPEARED, self._in_view[thing])

    def _has_gone(self, seen: _InView, entry: Entry) -> bool:
        """Only a camera that saw it, and can still see, may say so."""
        if entry.camera not in seen.cameras or is_blank(self._mission.picture(entry.keyframe)):
            return False
        if are_apart(entry.t - seen.missed.setdefault(entry.camera, entry.t), 0, self._fps):
            seen.cameras.remove(entry.camera)
            del seen.missed[entry.camera]
        return not seen.cameras

    @property
    def _fps(self) -> float:
        return self._mission.settings.fps

    def _found(self, thing: str, entry: Entry) -> Found:
        verdicts = self._verdicts[thing]
        if entry.camera not in verdicts or verdicts[entry.camera][0] != entry.keyframe:
            frame = np.searchsorted(self._mission.timeline.columns["id"], [entry.id])
            verdicts[entry.camera] = entry.keyframe, self._finder.find(thing_named(thing), frame)
        return verdicts[entry.camera][1]

    def _alert(self, thing: str, event: Event, seen: _InView) -> Alert:
        views = sorted({seen.first, *seen.clearest, seen.last}, key=lambda view: view.entry.t)
        [run] = Locating(self._mission, thing, []).located((Run(views),))
        return Alert(thing, event, run.sighting(self._mission))

    def _restore(self) -> None:
        timeline = self._mission.timeline
        state = json.loads(self._shelf[int(self._shelf.ids[-1])]) if len(self._shelf.ids) else {}
        for thing, (key, box, log_odds) in state.items():
            if entry := timeline.entry(key):
                first = View(entry, box and tuple(box), log_odds, True)
                last = first._replace(entry=entry._replace(t=timeline.now), log_odds=log_odds - 1)
                self._in_view[thing] = _InView(first, last, [first], {entry.camera})
        self.drop_erased()
