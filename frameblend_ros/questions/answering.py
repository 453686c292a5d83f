"""One question, start to end: plan, look, then answer from the sightings or describe them."""

import math
from dataclasses import replace

import numpy as np

from frameblend_ros.mission.mission import Mission
from frameblend_ros.mission.places import Place
from frameblend_ros.questions import phrasing
from frameblend_ros.questions.describing import Describing
from frameblend_ros.questions.draft import Draft, Refusal
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.found import Found, View, chance
from frameblend_ros.questions.outline import write_outline
from frameblend_ros.questions.plan import Kind, Plan
from frameblend_ros.questions.planner import plan_of
from frameblend_ros.questions.replies import NO_NAMES, Replies, Reply
from frameblend_ros.questions.scope import Scope, clock_of, no_frames
from frameblend_ros.questions.search import search
from frameblend_ros.questions.setting import Names
from frameblend_ros.questions.things import PEOPLE
from frameblend_ros.questions.times import NoWallClock
from frameblend_ros.records import MAX_THING_CHARACTERS, Question, Status, Verdict

DESCRIBED = (Kind.DESCRIBE, Kind.CHECK)
NOBODY = -1.5  # the log odds of a person, below which a frame shows none
# A small model peoples an empty room, unless it is denied the words.
PEOPLE_WORDS = (*PEOPLE, "someone", "individual")


class Answering:
    def __init__(
        self, mission: Mission, finder: Finder | None, question: Question, draft: Draft
    ) -> None:
        self.mission = mission
        self.finder = finder
        self.question = question
        self.draft = draft
        self.planned = mission.settings.focus_context and not (question.prompt or question.baseline)
        self.model = Describing(mission, question, draft, self.planned)

    def run(self) -> None:
        question = self.question
        self._check()
        plan = self._plan()
        scope = Scope(
            self.mission,
            clock_of(self.mission, question.blind_seconds),
            *self.mission.timeline.bounds(question.since, question.until),
            dead_cameras=question.dead_cameras,
        )
        if not len(scope.frames):
            self.draft.note(
                verdict=Verdict.UNSURE if plan.thing and self.finder else Verdict.NO_VERDICT
            )
            raise no_frames(self.mission)
        try:
            scope = scope.narrowed(*plan.period.within(scope.clock)) if plan.period else scope
        except NoWallClock:
            self.draft.note(understood=_understood(plan, None, "a time of day"))
            return self._give_up(
                plan, "this mission has no clock times. Ask by the time since it began"
            )
        setting = plan.setting
        if setting.unknown_place:
            return self._give_up(plan, f"I know no place called {setting.unknown_place}")
        ground = self.mission.ground
        place = next((place for place in ground.places if place.name == setting.place), None)
        with self.mission.prefill.up_to_date(self.mission.timeline.now):
            self._answer(plan, replace(scope, camera=setting.camera, place=place))
        self.draft.note(evidence=ground.in_one_frame(self.draft.answer.evidence))

    def _check(self) -> None:
        question = self.question
        backbone = self.mission.backbone
        if fault := question.fault():
            raise Refusal(Status.BAD_REQUEST, fault)
        prompt = backbone.prompt(question.prompt or question.text, question.answer_start)
        tokens = max(len(prompt), len(backbone.text_ids(question.text)))
        room = self.mission.memory.context.text_tokens
        if tokens + self.model.max_tokens > room:
            raise Refusal(
                Status.BAD_REQUEST,
                f"The question takes {tokens} tokens and its answer up to {self.model.max_tokens}, "
                f"but there is room for {room}. Shorten one of them.",
            )
        if not len(self.mission.timeline):
            raise no_frames(self.mission)

    def _plan(self) -> Plan:
        if not self.mission.settings.focus_context:
            return Plan()
        cameras = sorted({*self.mission.timeline.cameras, *self.question.dead_cameras})
        names = Names([place.name for place in self.mission.ground.places], cameras)
        plan = plan_of(self.question.text, self.question.subject, names)
        # The caller's own prompt goes unchanged, and is never refused.
        return plan if self.planned else Plan(present=plan.present, past=plan.past)

    def _answer(self, plan: Plan, scope: Scope) -> None:
        for anchor in filter(None, (plan.before, plan.after)) if self.finder else ():
            assert self.finder
            found = self.finder.find(anchor, replace(scope, start=0, end=math.inf).frames)
            if found.verdict is not Verdict.SEEN:
                self.draft.note(understood=_understood(plan, None, f"relative to {found.name}"))
                return self._give_up(plan, f"I did not see {phrasing.any_of(found.name)} to go by")
            first = found.runs[0].start
            scope = (
                scope.narrowed(end=first - 1e-3) if anchor is plan.before else scope.narrowed(first)
            )
        if (
            plan.present
            and (self.question.since or self.question.until)
            and not plan.insists_on_now
        ):
            plan = replace(plan, present=False)  # "this" and "here" mean the span
        if self.planned:
            self.draft.note(understood=_understood(plan, None, _when(plan, scope)))
        if plan.thing and self.finder:
            self._look(plan, scope, self.finder)
        elif not len((part := scope.newest() if plan.present else scope).frames):
            self._give_up(plan, part.unseen)
        elif scope.place and plan.setting.is_the_thing and plan.kind is not Kind.SUMMARY:
            self._point_to(scope.place, scope)
        else:
            self._describe_freely(plan, scope)

    def _look(self, plan: Plan, whole: Scope, finder: Finder) -> None:
        assert plan.thing
        draft = self.draft
        scope = whole.newest() if plan.present else whole
        found = search(finder, plan, plan.thing, scope, self.model.matches)
        draft.note(
            verdict=found.verdict,
            confidence=found.confidence,
            thing=found.name[:MAX_THING_CHARACTERS],
            understood=_understood(plan, found.name, _when(plan, scope)),
            coverage=scope.coverage(found.searched),
        )
        draft.clock(retrieve_ms=draft.elapsed_ms())
        replies = Replies(plan, found, scope, finder)
        if found.verdict is Verdict.NOT_SEEN:
            self._reply(replies.not_seen())
            earlier = finder.find(plan.thing, whole.frames) if plan.present else found
            if earlier.verdict is Verdict.SEEN:
                draft.say(f"The last sighting was {replies.when(earlier.runs[-1].views[-1])}.")
        elif found.verdict is Verdict.UNSURE:
            if plan.kind is Kind.DESCRIBE and found.worth_describing:
                draft.say(f"I am not sure: {found.doubt}. Going by that:")
                self._describe(plan, found)
            else:
                self._reply(replies.unsure())
        elif plan.kind in DESCRIBED or (
            plan.kind is Kind.WHO and plan.thing.name.split()[0] in PEOPLE
        ):
            self._describe(plan, found)
        else:
            self._reply(replies.seen())

    def _point_to(self, place: Place, scope: Scope) -> None:
        """Its best evidence is where the robot has stood closest to the middle."""
        timeline = self.mission.timeline
        offsets = timeline.columns["pose"][scope.frames, :2] - place.corners.mean(0)
        entry = timeline[scope.frames[np.linalg.norm(offsets, axis=1).argmin()]]
        if not (entry.pose and self.mission.ground.is_in(place, entry.pose)):
            return self._give_up(Plan(), f"I have not been in {phrasing.area(place.name)}")
        clock = scope.clock
        when = phrasing.moment(entry.t, entry.wall_ns, clock.now, clock.wall_now)
        text = f"I was in {phrasing.area(place.name)} at {when}, at {phrasing.roughly(entry.pose)}."
        self.draft.note(verdict=Verdict.SEEN, confidence=1.0, understood=f"place of: {place.name}")
        self._reply(Reply(text, [View(entry, None, 0, True)]))

    def _reply(self, reply: Reply) -> None:
        best = max((chance(view.log_odds) for view in reply.views), default=1)
        scores = np.minimum.accumulate([1, *(chance(v.log_odds) / best for v in reply.views[1:])])
        evidence = (
            v.evidence(self.mission, float(s)) for v, s in zip(reply.views, scores, strict=False)
        )
        self.draft.note(evidence=tuple(evidence), value=reply.value)
        self.draft.say(reply.text)

    def _describe(self, plan: Plan, found: Found) -> None:
        self.draft.note(evidence=self.model.show_thing(found.views, plan))
        self._speak(plan, plan.gloss.replace("{}", found.name) or self.question.text)

    def _speak(self, plan: Plan, words: str, banned: tuple[str, ...] = ()) -> None:
        if plan.kind is Kind.WHO:
            self.draft.say(NO_NAMES)
            words = "What does the person look like?"
        self.draft.begin()
        if plan.kind in (Kind.CHECK, Kind.WHETHER):
            self.model.yes_or_no(words)
        else:
            self.model.speak(words, self.planned and not plan.at_length, banned)

    def _describe_freely(self, plan: Plan, scope: Scope) -> None:
        """No sighting steers it, so there is no verdict."""
        draft = self.draft
        mission = self.mission
        seen = mission.timeline.keyframes_in(scope.frames)
        mission.index(seen[::-1], mission.memory.context.poll, regions=False)
        if plan.present and mission.timeline.shown[scope.frames[-1]] not in mission.pictures:
            return self._give_up(plan, "I have no view of that time")
        if not len(keyframes := mission.remembered(seen)):
            return self._describe_one_picture(plan, scope, mission.searchable(seen))
        draft.note(coverage=scope.coverage(keyframes))
        if plan.kind is Kind.SUMMARY:
            if plan.asks_to_judge:
                draft.say("I cannot judge what is unusual. This is what I saw:")
            return write_outline(self.model, self.finder, scope, keyframes)
        draft.note(evidence=self.model.show(self.model.focus_on(keyframes, plan), scope.frames))
        if not draft.answer.evidence:
            raise no_frames(self.mission)
        if plan.kind in (Kind.WHEN, Kind.AGO, Kind.DURATION, Kind.VISITS):  # it would invent them
            best = draft.answer.evidence[0]
            when = phrasing.moment(best.t, best.wall_ns, scope.clock.now, scope.clock.wall_now)
            return draft.say(f"I cannot check that. The best match is at {when}.")
        self._speak(plan, self.question.prompt or self.question.text, self._ruled_out())
        if plan.present and scope.blind_seconds and self.planned:
            draft.say(f"My newest view is {phrasing.duration(scope.blind_seconds)} old.")

    def _ruled_out(self) -> tuple[str, ...]:
        if not (self.finder and self.planned):
            return ()
        entries = (self.mission.timeline.entry(seen.id) for seen in self.draft.answer.evidence)
        keyframes = (np.array([entry.keyframe]) for entry in entries if entry)
        looks = (self.finder.look("person", keyframe, looks=1) for keyframe in keyframes)
        anyone = any(not look or look.best.log_odds > NOBODY for look in looks)
        return () if anyone else PEOPLE_WORDS

    def _describe_one_picture(self, plan: Plan, scope: Scope, keyframes: np.ndarray) -> None:
        """The memory holds nothing of the span, which may fall between two sampled frames."""
        mission = self.mission
        if not (len(keyframes) and mission.indexes.models.scenes and self.planned):
            raise no_frames(mission)
        best = -1 if plan.present else int(self.model.matches(keyframes).argmax())
        entry = mission.timeline[mission.timeline.showing(keyframes[[best]], scope.frames)[-1]]
        evidence = self.model.show_thing([View(entry, None, 0, False)], plan)
        self.draft.note(evidence=evidence, coverage=scope.coverage(keyframes))
        self._speak(plan, self.question.prompt or self.question.text)

    def _give_up(self, plan: Plan, reason: str) -> None:
        if plan.thing and self.finder:
            self.draft.note(
                verdict=Verdict.UNSURE, confidence=0.5, thing=plan.thing.name[:MAX_THING_CHARACTERS]
            )
        self.draft.say(f"I am not sure: {reason}.")


def _understood(plan: Plan, name: str | None, when: str) -> str:
    name = name or (plan.thing.name if plan.thing else "the view")
    if plan.kind is Kind.WHEN and plan.ordinal in (1, -1):
        return f"{'first' if plan.ordinal > 0 else 'last'} sighting of: {name}; {when}"
    which = {0: "", -1: ", last sighting"}.get(plan.ordinal, f", sighting {plan.ordinal}")
    return f"{plan.kind.value}: {name}{which}; {when}"


def _when(plan: Plan, scope: Scope) -> str:
    where = (f"in {scope.place.name}" if scope.place else "", scope.camera)
    return "; ".join(filter(None, (*where, _period(plan, scope))))


def _period(plan: Plan, scope: Scope) -> str:
    if plan.present:
        return "now"
    if scope.start == 0 and scope.end == math.inf:
        return "the whole mission"
    if min(scope.end, scope.clock.now) < max(0, scope.start):
        return "outside the mission"
    ends = (max(0, scope.start), min(scope.end, scope.clock.now))
    return " to ".join(phrasing.moment(t, 0, t, None) for t in ends)
