"""The answers that come from sightings alone."""

import math
from typing import NamedTuple

import numpy as np

from frameblend_ros.questions import phrasing
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.found import TOO_MANY, Found, Run, View
from frameblend_ros.questions.phrasing import any_of, counted, duration, the
from frameblend_ros.questions.plan import Kind, Plan
from frameblend_ros.questions.scope import Scope
from frameblend_ros.records import Pose, Position, Verdict

MAX_EVIDENCE = 8
LATEST_BONUS = 0.75  # log odds: things move, so the last sighting wins a near tie
COUNTED_FRAMES = 5  # of a sighting: its clearest
NO_NAMES = "I do not recognise individuals."
YES_OR_NO = (Kind.WHETHER, Kind.CHECK)
COUNTS = (Kind.COUNT, Kind.VISITS, Kind.DURATION)


class Reply(NamedTuple):
    text: str
    views: list[View]  # best first
    value: float | None = None


class Replies:
    def __init__(self, plan: Plan, found: Found, scope: Scope, finder: Finder) -> None:
        self.plan = plan
        self.found = found
        self.scope = scope
        self.finder = finder

    def not_seen(self) -> Reply:
        name = self.found.name
        there = self._there
        if self.plan.present:
            text = f"I do not see {any_of(name)}{there} now."
        else:
            covered = self.scope.coverage(self.found.searched)
            watched = self.scope.watched(self.found.searched)
            text = f"I did not see {any_of(name)}{there}"
            if there or self.scope.start != 0 or self.scope.end < self.scope.clock.now:
                text += f" in the {duration(max(1, watched))} that I watched"
            missed = 0 if there else covered.end - covered.start - watched
            text += (
                f", though I have no view of {duration(missed)} of that time."
                if missed > 1e-3
                else "."
            )
        text = f"{text} {phrasing.blind_spots(self.scope.missing_cameras())}".strip()
        lead = "No, " if self.plan.kind in YES_OR_NO else ""
        return Reply(lead + text, [], 0 if self.plan.kind in COUNTS else None)

    def unsure(self) -> Reply:
        text = f"I am not sure: {self.found.doubt}."
        views = self._clearest()
        if views and self.found.confidence >= self.finder.calibration.unsure:
            text += f" I may have seen {the(self.found.name)} {self.when(views[0])}."
        elif len(self.found.searched):
            text += f" I did not find {any_of(self.found.name)} in what I saw."
        return Reply(text, views)

    def seen(self) -> Reply:
        reply = {
            Kind.WHETHER: self._whether,
            Kind.WHERE: self._where,
            Kind.WHEN: self._when,
            Kind.AGO: self._when,
            Kind.DURATION: self._duration,
            Kind.COUNT: self._count,
            Kind.VISITS: self._visits,
            Kind.READ: self._read,
            Kind.WHO: self._whose,
        }
        if self.found.partial and self.plan.kind in COUNTS:
            return Reply(f"I saw {the(self.found.name)}, but {TOO_MANY}.", self._clearest())
        return reply[self.plan.kind]()

    @property
    def _there(self) -> str:
        return f" in {phrasing.area(self.scope.place.name)}" if self.scope.place else ""

    def when(self, view: View) -> str:
        return f"at {self._moment(view)}, {phrasing.ago(self.scope.clock.now - view.entry.t)}"

    def _whether(self) -> Reply:
        name = the(self.found.name) + self._there
        if self.plan.present:
            return Reply(f"Yes, I see {name} now.", self._clearest())
        last = self.found.runs[-1].views[-1]
        return Reply(f"Yes, I saw {name}, last {self.when(last)}.", self._clearest())

    def _where(self) -> Reply:
        ground = self.scope.mission.ground
        views = self._clearest(len(self.found.runs))
        if self.plan.nearest:
            views = sorted(
                views, key=lambda v: self._distance(v.position or ground.pose_of(v.entry))
            )
        view = self._goal(views[0])
        views = [view, *(other for other in views if other != view)][:MAX_EVIDENCE]
        at = view.position or ground.pose_of(view.entry)
        text = f"I saw {the(self.found.name)} {self.when(view)}"
        if at:
            place = ground.place_of(at)
            inside, exact = (" in", ", at") if view.position else (" from", ", from")
            text += (
                f",{inside} {phrasing.area(place)}" if place else f"{exact} {phrasing.roughly(at)}"
            )
        if view.position and (distance := self._distance(at)) < math.inf:
            text += f", {phrasing.metres(distance)} from here"
        text += "."
        last = self.found.runs[-1]
        if last.start > view.entry.t and not self.plan.nearest:
            text += f" The last sighting was at {self._moment(last.views[-1])}."
        return Reply(text, views)

    def _goal(self, view: View) -> View:
        """Of the clear views of the same object, the one from closest by."""
        runs = [run for run in self.found.runs if view.position and run.position == view.position]
        least = min(view.log_odds, self.finder.calibration.checked)
        clear = (v for run in runs for v in run.whole_views if v.log_odds >= least and v.entry.pose)
        return min(clear, key=lambda v: _apart(v.position, v.entry.pose), default=view)

    def _distance(self, at: Pose | Position | None) -> float:
        return math.inf if self.scope.blind_seconds else _apart(at, self.scope.mission.ground.here)

    def _when(self) -> Reply:
        """With no order named, the last sighting is the one that matters."""
        run = self.found.runs[-1]
        view = run.views[-1 if self.plan.ending else 0]
        order = {(True, False): "last ", (False, True): "first "}.get(
            (self.plan.ending, self.plan.ordinal > 0), ""
        )
        order = "" if self.plan.ordinal > 1 else order
        change = "" if order else " go out of view" if self.plan.ending else " come into view"
        text = f"I {order}saw {the(self.found.name)}{change} {self.when(view)}."
        if len(self.found.runs) > 1 and not self.found.partial:
            first = self._moment(self.found.runs[0].views[0])
            text += f" That was the last of {len(self.found.runs)} sightings since {first}."
        views = [view, *(other for other in self._clearest() if other is not view)]
        age = self.scope.clock.now - view.entry.t
        return Reply(text, views[:MAX_EVIDENCE], age if self.plan.kind is Kind.AGO else None)

    def _duration(self) -> Reply:
        runs = self.found.runs
        total = sum(self._length(run) for run in runs)
        extent = (
            f"over {len(runs)} sightings"
            if len(runs) > 1
            else f"from {self._moment(runs[0].views[0])}"
        )
        text = f"I had {the(self.found.name)} in view for about {duration(total)}, {extent}."
        return Reply(text, self._clearest(), total)

    def _visits(self) -> Reply:
        runs = self.found.runs
        last = self.when(runs[-1].views[-1])
        text = f"I saw {the(self.found.name)} {counted(len(runs), 'time')}, last {last}."
        return Reply(text, self._clearest(), len(runs))

    def _count(self) -> Reply:
        runs = self.found.runs
        counts = [self._at_once(run) for run in runs]
        if self.plan.present:
            return Reply(f"I count {counts[0]} in view now.", self._clearest(), counts[0])
        if self.plan.passing and len(runs) > 1:
            text = (
                f"{sum(counts)}, over {len(runs)} visits, with at most {max(counts)} at once. "
                "I do not recognise individuals, so some may be the same."
            )
            return Reply(text, self._clearest(), sum(counts))
        if len(objects := self.found.objects) > max(counts) and not self.found.fitting:
            best = {v.position: v for v in self._clearest(len(runs))[::-1] if v.position}
            views = list(best.values())[::-1][:MAX_EVIDENCE]
            return Reply(
                f"I count {len(objects)}{self._there}, each in its own place.", views, len(objects)
            )
        views = self._clearest()
        view = self.found.fitting or views[0]
        count = next(n for run, n in zip(runs, counts, strict=True) if view in run.views)
        views = [view, *(other for other in views if other is not view)][:MAX_EVIDENCE]
        return Reply(f"I count {count} at once, {self.when(view)}.", views, count)

    def _read(self) -> Reply:
        views = self._clearest()
        seen = f"I saw {the(self.found.name)} {self.when(views[0])}"
        return Reply(f"I cannot read reliably. {seen}: see its picture.", views)

    def _whose(self) -> Reply:
        seen = self._where()
        return seen._replace(text=f"{NO_NAMES} {seen.text}")

    def _at_once(self, run: Run) -> int:
        """One frame may split a thing in two or hide one, so take the median of several."""
        clearest = sorted(run.views, key=lambda view: -view.log_odds)[:COUNTED_FRAMES]
        counts = sorted(self.finder.count(self.found.name, view) for view in clearest)
        return counts[len(counts) // 2]

    def _length(self, run: Run) -> float:
        """It began and ended somewhere between two frames."""
        times = self.scope.times
        first = int(np.searchsorted(times, run.start))
        after_last = int(np.searchsorted(times, run.end, "right"))
        period = 1 / self.scope.mission.settings.fps
        before = run.start - float(times[max(0, first - 1)])
        after = float(times[min(len(times) - 1, after_last)]) - run.end
        return run.end - run.start + (min(before, period) + min(after, period)) / 2

    def _clearest(self, most: int = MAX_EVIDENCE) -> list[View]:
        views = [run.best for run in self.found.runs]
        seen = self.found.verdict is Verdict.SEEN

        def merit(view: View) -> tuple[bool, float]:
            return view.checked, view.log_odds + LATEST_BONUS * (seen and view is views[-1])

        return sorted(views, key=merit, reverse=True)[:most]

    def _moment(self, view: View) -> str:
        clock = self.scope.clock
        return phrasing.moment(view.entry.t, view.entry.wall_ns, clock.now, clock.wall_now)


def _apart(first: Pose | Position | None, second: Pose | Position | None) -> float:
    """In metres over the floor. Infinite if that cannot be known."""
    if first and second and first.frame_id == second.frame_id:
        return math.hypot(first.x - second.x, first.y - second.y)
    return math.inf
