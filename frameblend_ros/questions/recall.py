"""FrameBlend on the frames in focus: retrieve, vote, recompute. It leaves the context filled."""

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.kv.blend import blend
from frameblend_ros.kv.qts import tally
from frameblend_ros.kv.search import Search
from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.focus import Focus


class Recall:
    def __init__(self, mission: Mission, text: str, focus: Focus, everything: bool = False) -> None:
        """`everything` shows and recomputes all the frames in focus, as a baseline does."""
        self.mission = mission
        self.focus = focus
        self.everything = everything
        self.holders = mission.timeline.blocks_of(focus.keyframes)
        self.retrieval = mission.memory.retrieve(self._search(text))

    def fill(self) -> list[tuple[int, float]]:
        """Return the keyframes that the model is shown, with scores up to 1, best first."""
        memory = self.mission.memory
        settings = self.mission.settings
        grain = self.retrieval.grain
        if not any(len(ballot.ids) for ballot in self.retrieval.ballots):
            return []
        ranked, votes = tally(self.retrieval.ballots)
        rule = "qts" if self.everything else settings.recompute
        budget = len(ranked) * grain if self.everything else settings.recompute_budget
        shown = blend(memory, self.retrieval, ranked, rule, budget, settings.cacheblend_ratio)
        return self._ranked(ranked[shown] * grain // memory.block_tokens, votes[shown])

    def _search(self, text: str) -> Search:
        mission = self.mission
        backbone = mission.backbone
        focus = self.focus
        blocks, owners = torch.from_numpy(self.holders).unique_consecutive(return_inverse=True)
        prior = None
        if focus.scores is not None:  # a pair is as good as its better keyframe
            prior = torch.full((len(blocks),), -torch.inf)
            prior.scatter_reduce_(0, owners, focus.scores, "amax")
        usual = backbone.blocks_for(mission.settings.retrieve_frames)
        return Search(
            question=backbone.decoder.embed(backbone.text_ids(text)),
            blocks=blocks,
            limit=len(blocks) if self.everything else usual,
            bounded=len(focus.keyframes) < mission.timeline.sampled - mission.timeline.still,
            pinned=backbone.blocks_for(focus.recent),
            prior=prior,
            layer_weight=mission.settings.layer_weight,
        )

    def _ranked(self, blocks: Tensor, votes: Tensor) -> list[tuple[int, float]]:
        """Take the block and the votes of each id that is shown, best first."""
        focus = self.focus
        voted, first_rank, owners = np.unique(blocks.numpy(), True, True)
        rows = np.flatnonzero(np.isin(self.holders, voted))
        own = np.searchsorted(voted, self.holders[rows])
        if focus.scores is None:
            scores = np.bincount(owners, votes.numpy())[own]
        else:
            logits = focus.scores.numpy()[rows]
            scores = np.exp(logits - logits.max())
        best = np.lexsort((first_rank[own], -scores))
        return [(int(focus.keyframes[rows[i]]), float(scores[i] / scores.max())) for i in best]
