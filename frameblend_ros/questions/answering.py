"""One question, start to end: retrieve, vote, recompute, decode."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch import Tensor

from frameblend_ros.kv.blend import blend
from frameblend_ros.kv.qts import tally
from frameblend_ros.kv.search import Search
from frameblend_ros.mission.mission import Mission
from frameblend_ros.models.generation import generate
from frameblend_ros.questions.phrasing import when_and_where
from frameblend_ros.questions.recall import Recall
from frameblend_ros.questions.wording import SINGLE_VIEW, Scope, Wording, read_wording
from frameblend_ros.records import Answer, Question, Status


class Refusal(Exception):
    """Ends a question with a status other than OK."""

    def __init__(self, status: Status, message: str) -> None:
        self.status = status
        self.message = message


class Answering:
    """`answer` holds what is known so far, so that an interrupted question can report it."""

    def __init__(self, mission: Mission, question: Question) -> None:
        self.mission = mission
        self.question = question
        self.settings = mission.settings
        self.backbone = mission.backbone
        self.context = mission.memory.context
        self.answer = Answer(question.text, frames=mission.timeline.sampled)
        self.started = time.perf_counter()

    def run(self, on_text: Callable[[str], None], cancelled: Callable[[], bool]) -> None:
        def poll() -> None:
            if cancelled():
                raise Refusal(Status.CANCELLED, "The question was cancelled.")

        self.context.poll = poll
        try:
            prompt = self._prompt()
            poll()
            with self.mission.prefill.up_to_date(self.mission.timeline.now):
                self._recall(prompt, on_text)
        finally:
            self.context.poll = lambda: None
            self.backbone.runtime.wait()
            self._clock(total_ms=self._elapsed_ms())

    def _prompt(self) -> Tensor:
        question = self.question
        if fault := question.fault():
            raise Refusal(Status.BAD_REQUEST, fault)
        self.wording = Wording(Scope.UNSTATED)
        if self.settings.focus_context:
            self.wording = read_wording(question.text)
        if self.wording.scope is Scope.WHOLE and self.settings.summarise_singly:
            self.wording = SINGLE_VIEW
        if question.prompt:  # the caller's own words go unchanged, and may offer other answers
            self.wording = Wording(self.wording.scope, prompt=question.prompt)
        prompt = self.backbone.prompt(self.wording.prompt or question.text, question.answer_start)
        self.max_tokens = question.max_tokens or self.settings.max_tokens
        tokens = max(len(prompt), len(self.backbone.text_ids(question.text)))
        if tokens + self.max_tokens > self.context.text_tokens:
            raise Refusal(
                Status.BAD_REQUEST,
                f"The question takes {tokens} tokens and its answer up to {self.max_tokens}, but "
                f"there is room for {self.context.text_tokens}. Shorten one of them.",
            )
        if not self.answer.frames:
            raise Refusal(Status.NO_FRAMES, "No frame has been seen yet.")
        return prompt

    def _recall(self, prompt: Tensor, on_text: Callable[[str], None]) -> None:
        recall = Recall(self.mission, self.question, self.wording)
        searches = recall.searches() if len(recall.keyframes) else []
        for search in searches:
            if self.answer.latency.tokens < self.max_tokens and self._fill_context(recall, search):
                if self.wording.from_evidence:
                    self._say_when_and_where(prompt, recall, on_text)
                else:
                    self._decode(prompt, recall.leaning(), recall.focus.singly, on_text)
        if not self.answer.evidence:
            raise Refusal(
                Status.NO_FRAMES,
                "No frame is remembered between since and until. The mission runs from 0 to "
                f"{self.mission.timeline.now:.1f} s.",
            )

    def _fill_context(self, recall: Recall, search: Search) -> bool:
        """Return whether the memory had anything to show."""
        memory = self.mission.memory
        retrieval = memory.retrieve(search)
        if not any(len(ballot.ids) for ballot in retrieval.ballots):
            return False
        ranked, votes = tally(retrieval.ballots)
        retrieve_ms = self._elapsed_ms()

        rule = self.settings.recompute
        budget = self.settings.recompute_budget
        if self.question.baseline:
            rule = "qts"
            budget = len(ranked) * retrieval.grain
        shown = blend(memory, retrieval, ranked, rule, budget, self.settings.cacheblend_ratio)
        # A GPU is still recomputing, so this costs no time there.
        recall.note_shown(ranked[shown] * retrieval.grain // memory.block_tokens, votes[shown])
        self.answer = replace(self.answer, evidence=recall.evidence(), coverage=recall.coverage)
        self.backbone.runtime.wait()
        if not self.answer.latency.ttft_ms:
            self._clock(retrieve_ms=retrieve_ms, recompute_ms=self._elapsed_ms() - retrieve_ms)
        return True

    def _say_when_and_where(
        self, prompt: Tensor, recall: Recall, on_text: Callable[[str], None]
    ) -> None:
        """The model says only whether the thing is in the frames, and what is around it."""
        confirmed = None
        if self.wording.sought:
            word = "".join(generate(self.backbone, self.context, prompt, 1, 1, recall.leaning()))
            confirmed = {"yes": True, "no": False}.get(word.lower())
        self._say(
            when_and_where(self.answer.evidence[0], self.mission.timeline.now, confirmed), on_text
        )
        if confirmed and self.wording.follow_up:
            self.context.drop_text()
            self._decode(self.backbone.prompt(self.wording.follow_up), 0, False, on_text)

    def _decode(
        self, prompt: Tensor, leaning: float, one_sentence: bool, on_text: Callable[[str], None]
    ) -> None:
        room = self.max_tokens - self.answer.latency.tokens
        penalty = self.settings.repetition_penalty
        earlier = self.answer.text
        for delta in generate(self.backbone, self.context, prompt, room, penalty, leaning):
            self._clock(tokens=self.answer.latency.tokens + 1)
            opens = delta and earlier and self.answer.text == earlier
            self._say(f" {delta}" if opens else delta, on_text)
            self.context.poll()
            if one_sentence and delta.endswith("."):
                break
        self._say("", on_text)  # an empty answer has a first token too

    def _say(self, text: str, on_text: Callable[[str], None]) -> None:
        self._clock(ttft_ms=self.answer.latency.ttft_ms or self._elapsed_ms())
        if text:
            self.answer = replace(self.answer, text=self.answer.text + text)
            on_text(text)

    def _clock(self, **figures: Any) -> None:
        self.answer = replace(self.answer, latency=replace(self.answer.latency, **figures))

    def _elapsed_ms(self) -> float:
        return (time.perf_counter() - self.started) * 1000
