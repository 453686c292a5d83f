"""One question's view of a mission: where to search, and what the answer then rests on."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.search import Search
from frameblend_ros.mission import pictures
from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.focus import Focus, evenly, focus_on, newest
from frameblend_ros.questions.wording import Wording
from frameblend_ros.records import Coverage, Evidence, Question

MAX_EVIDENCE = 8
EVEN_MATCH = -7.75  # the best match at which a thing is as likely absent as present
MAX_LEANING = 2.0  # a model that is surer than this overrules the index


class Recall:
    def __init__(self, mission: Mission, question: Question, wording: Wording) -> None:
        self.wording = wording
        self.shown = torch.empty(2, 0, dtype=torch.long)
        self.mission = mission
        self.question = question
        timeline = mission.timeline
        self.span = timeline.within(question.since, question.until)
        self.keyframes = mission.remembered(timeline.keyframes_in(self.span))  # the candidates

    def searches(self) -> list[Search]:
        """One search, or for a summary made singly, one for each view in time order."""
        self.focus = self._focus()
        search = self._search(self.focus)
        if not self.focus.singly:
            return [search]
        return [
            replace(search, blocks=block, bounded=True, prior=torch.zeros(1))
            for block in search.blocks.split(1)
        ]

    def _search(self, focus: Focus) -> Search:
        mission = self.mission
        settings = self.mission.settings
        backbone = self.mission.backbone
        blocks, owners = torch.from_numpy(
            mission.timeline.blocks_of(focus.keyframes)
        ).unique_consecutive(return_inverse=True)
        prior = None
        if focus.scores is not None:  # a pair is as good as its better picture
            prior = torch.full((len(blocks),), -torch.inf)
            prior.scatter_reduce_(0, owners, focus.scores, "amax")
        return Search(
            question=backbone.decoder.embed(backbone.text_ids(self.question.text)),
            blocks=blocks,
            limit=len(blocks)
            if self.question.baseline
            else backbone.blocks_for(settings.retrieve_frames),
            bounded=len(focus.keyframes) < mission.timeline.sampled - mission.timeline.still,
            pinned=backbone.blocks_for(focus.recent),
            prior=prior,
            layer_weight=settings.layer_weight,
        )

    def note_shown(self, blocks: Tensor, votes: Tensor) -> None:
        """Take the block and the votes of each id that the model is shown, best first."""
        self.shown = torch.cat([self.shown, torch.stack([blocks, votes])], dim=1)

    def evidence(self) -> tuple[Evidence, ...]:
        mission = self.mission
        focus = self.focus
        (blocks, votes) = self.shown
        voted, first_rank, owners = np.unique(blocks.numpy(), True, True)
        holders = mission.timeline.blocks_of(focus.keyframes)
        rows = np.flatnonzero(np.isin(holders, voted))
        own = np.searchsorted(voted, holders[rows])
        if focus.scores is None:
            scores = np.bincount(owners, votes.numpy())[own]
        else:
            scores = (focus.scores[rows] - focus.scores[rows].max()).exp().numpy()
        best = np.lexsort((first_rank[own], -scores))[:MAX_EVIDENCE]
        return tuple(
            self._describe(int(focus.keyframes[rows[i]]), float(scores[i] / scores.max()))
            for i in best
        )

    def leaning(self) -> float:
        """Logits that the scene index adds to "yes" over "no", when asked if a thing was seen."""
        if not self.wording.sought or self.focus.match is None:
            return 0.0
        vote = self.mission.settings.index_vote * (self.focus.match - EVEN_MATCH)
        return min(MAX_LEANING, max(-MAX_LEANING, vote))

    @cached_property
    def coverage(self) -> Coverage:
        period = 1 / self.mission.settings.fps
        return self.mission.timeline.coverage(self.span, self.keyframes, period)

    def _focus(self) -> Focus:
        mission = self.mission
        question = self.question
        if question.baseline:
            choose = {"uniform": evenly, "recent": newest}[question.baseline]
            return choose(self.keyframes, mission.settings.retrieve_frames)
        return focus_on(
            question.text,
            self.wording,
            self.keyframes,
            mission.indexes.scenes,
            mission.indexes.model,
            mission.settings,
        )

    def _describe(self, keyframe: int, score: float) -> Evidence:
        timeline = self.mission.timeline
        seen = timeline.entries[timeline.showing(keyframe, self.span)[-self.focus.latest]]
        thumbnail = pictures.thumbnail(self.mission.keyframes[keyframe])
        return Evidence(seen.t, seen.stamp_ns, score, seen.pose, thumbnail)
