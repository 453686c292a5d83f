"""Shows the model some frames, and lets it speak."""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.search import standardised
from frameblend_ros.mission import pictures
from frameblend_ros.mission.mission import Mission
from frameblend_ros.models.generation import generate, yes_over_no
from frameblend_ros.models.pixels import upload
from frameblend_ros.questions.draft import Draft
from frameblend_ros.questions.focus import Focus, best_matches, evenly, newest
from frameblend_ros.questions.found import View
from frameblend_ros.questions.plan import Plan
from frameblend_ros.questions.proposals import area
from frameblend_ros.questions.recall import Recall
from frameblend_ros.questions.replies import MAX_EVIDENCE
from frameblend_ros.records import Evidence, Question

SMALL_THING = 0.03  # the share of a frame below which a thing gets a close-up
PRESENCE_SHARE = 0.25  # of a frame's log odds of showing the thing, beside its fit to the question
LOOP = re.compile(r"(\b\w.{15,}?)\W+\1$", re.DOTALL)  # words that repeat those just before
SURE = 1.0  # the log odds of yes or no below which the answer is hedged
LIST_PROMPT = "What objects are in the image?"
LIST_START = "The image shows"
LIST_TOKENS = 28
CUT_OFF = "..."


class Describing:
    def __init__(self, mission: Mission, question: Question, draft: Draft, planned: bool) -> None:
        """Only a `planned` answer is tidied. Benchmarks get the model's words as they are."""
        self.mission = mission
        self.settings = mission.settings
        self.backbone = mission.backbone
        self.context = mission.memory.context
        self.question = question
        self.draft = draft
        self.planned = planned
        self._question_vector: Tensor | None = None
        self.max_tokens = question.max_tokens or self.settings.max_tokens

    @property
    def room(self) -> int:
        return self.max_tokens - self.draft.answer.latency.tokens

    def focus_on(self, keyframes: np.ndarray, plan: Plan) -> Focus:
        """For a question that no sighting steers."""
        settings = self.settings
        if self.question.baseline:
            choose = {"uniform": evenly, "recent": newest}[self.question.baseline]
            return choose(keyframes, settings.retrieve_frames)
        if plan.present:
            return newest(keyframes, max(1, settings.recent_frames))
        if self.mission.indexes.models.scenes is None:
            return Focus(keyframes, None, settings.recent_frames)
        matches = self.matches(keyframes)
        if not settings.focus_context:
            return Focus(keyframes, standardised(matches), settings.recent_frames)
        return best_matches(keyframes, matches, self.mission.indexes, settings, not plan.past)

    def matches(self, keyframes: np.ndarray) -> Tensor:
        """How well each keyframe fits the whole question, in the scene index's logits."""
        index = self.mission.indexes.models.scenes
        assert index
        if self._question_vector is None:
            self._question_vector = index.text_vector(self.question.text).cpu()
        return index.match(self.mission.indexes.cosines(keyframes, self._question_vector))

    def show(self, focus: Focus, span: np.ndarray) -> tuple[Evidence, ...]:
        timeline = self.mission.timeline
        evidence = tuple(
            self.mission.evidence(
                timeline[timeline.showing([keyframe], span)[-focus.latest]], score
            )
            for keyframe, score in self._recall(focus)[:MAX_EVIDENCE]
        )
        self._clock_recomputation()
        return evidence

    def show_thing(self, views: list[View], plan: Plan) -> tuple[Evidence, ...]:
        """Show the views that fit the question best. The memory lacks those that are glances."""
        mission = self.mission
        by_keyframe = {
            view.entry.keyframe: view for view in (views if plan.present else views[::-1])
        }
        keyframes = np.array(sorted(by_keyframe))
        presence = torch.tensor([by_keyframe[key].log_odds for key in keyframes.tolist()]).float()
        fit = (
            self.matches(keyframes) + PRESENCE_SHARE * presence if len(keyframes) > 1 else presence
        )
        held = np.isin(keyframes, mission.remembered(keyframes))
        held &= (fit >= fit.max() - self.settings.match_margin).numpy()
        shown = []
        if held.any():
            timeless = not plan.past and keyframes[-1] == mission.timeline.shown[-1]
            shown = self._recall(
                best_matches(
                    keyframes[held],
                    fit[torch.from_numpy(held)],
                    mission.indexes,
                    self.settings,
                    timeless,
                )
            )
        if not shown:
            shown = [(int(keyframes[fit.argmax()]), 1.0)]
            self.context.clear()
            self._append(by_keyframe[shown[0][0]], whole=True)
        best = by_keyframe[shown[0][0]]
        if best.box and area(np.array(best.box)) < SMALL_THING:
            self._append(best, whole=False)
        evidence = tuple(
            by_keyframe[key].evidence(mission, score) for key, score in shown[:MAX_EVIDENCE]
        )
        self._clock_recomputation()
        return evidence

    def speak(self, words: str, one_sentence: bool = False, banned: Sequence[str] = ()) -> None:
        draft = self.draft
        prompt = self.backbone.prompt(words, self.question.answer_start)
        penalty = self.settings.repetition_penalty
        said = ""
        for delta in generate(self.backbone, self.context, prompt, self.room, penalty, banned):
            draft.clock(tokens=draft.answer.latency.tokens + 1)
            draft.add(delta[:1].upper() + delta[1:] if self.planned and not said else delta)
            said += delta
            self.context.poll()
            if one_sentence and delta.endswith("."):
                return
            if self.planned and LOOP.search(said[-400:]):
                return draft.add("" if said.endswith(".") else CUT_OFF)
        draft.add("")  # an empty answer has a first token too
        if self.planned and not self.room and not said.endswith("."):
            draft.add(CUT_OFF)
            draft.note(message=f"The answer was cut off at {self.max_tokens} tokens.")

    def yes_or_no(self, words: str) -> None:
        self.draft.clock(tokens=1)
        log_odds = yes_over_no(self.backbone, self.context, words)
        sure = abs(log_odds) >= SURE
        yes, no = ("Yes.", "No.") if sure else ("Yes, probably.", "No, probably not.")
        self.draft.add(yes if log_odds > 0 else no)

    def suggest(self) -> str:
        """What the model says is in the frame that it was shown. Nobody has checked it."""
        prompt = self.backbone.prompt(LIST_PROMPT, LIST_START)
        words = ""
        for delta in generate(self.backbone, self.context, prompt, LIST_TOKENS, 1):
            words += delta
            self.context.poll()
            if "." in delta:
                break
        return words

    def _recall(self, focus: Focus) -> list[tuple[int, float]]:
        recall = Recall(self.mission, self.question.text, focus, bool(self.question.baseline))
        if not self.draft.answer.latency.ttft_ms:
            self.draft.clock(retrieve_ms=self.draft.elapsed_ms())
        return recall.fill()

    def _append(self, view: View, whole: bool) -> None:
        rgb = self.mission.picture(view.entry.keyframe)
        rgb = rgb if whole or not view.box else pictures.close_up(rgb, view.box)
        picture = upload(rgb, self.backbone.runtime)
        self.context.append_video(self.backbone.encode([picture], view.entry.t))

    def _clock_recomputation(self) -> None:
        """The evidence is made first, as that costs no time while a GPU recomputes."""
        self.backbone.runtime.wait()
        latency = self.draft.answer.latency
        if not latency.ttft_ms:
            self.draft.clock(recompute_ms=self.draft.elapsed_ms() - latency.retrieve_ms)
