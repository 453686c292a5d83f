"""Regions propose, and a second look decides: where in some keyframes one thing is."""

import math
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from frameblend_ros.mission import pictures
from frameblend_ros.mission.mission import Mission
from frameblend_ros.models.calibration import Clues, weigh
from frameblend_ros.models.generation import yes_over_no
from frameblend_ros.models.pixels import upload
from frameblend_ros.questions.proposals import SCENE_SHARE, Shortlist, directions, propose
from frameblend_ros.questions.vocabulary import Target, Vocabulary
from frameblend_ros.records import Box

FIRST_LOOKS = 4  # that decide whether the thing was there at all
CERTAIN = 3.0  # log odds at which the rest of those are saved
REJECTED = -1.0  # and below which a region rules out its look-alikes
SURE_WITNESS = 4.0  # the most that the backbone's log odds count for
LOOK_ALIKE = 0.95  # the cosine above which a second look at a region would add little
DISTINCT_VIEW = 0.94  # the cosine below which two frames are separate chances of a false match
WATCHED_VIEWS = 400  # about an hour of a patrol
COMPARED = 512  # the most frames that are compared with each other


class Look(NamedTuple):
    row: int  # of the keyframe, in the shortlist
    box: Box | None  # None is the whole frame
    clues: Clues
    log_odds: float
    region: Tensor | None  # its direction


class Looking:
    """Takes the first looks at once. Each `look_at` costs about a tenth of a frame."""

    def __init__(
        self,
        mission: Mission,
        vocabulary: Vocabulary,
        target: Target,
        keyframes: np.ndarray,
        looks: int,
        on_watch: bool = False,
    ) -> None:
        """One `on_watch` is judged as among many views, and looks only at a promising region."""
        self.mission = mission
        self.vocabulary = vocabulary
        self.target = target
        self.searched = keyframes
        self.calibration = mission.backbone.preset.calibration
        self.doubt = 0.0  # log odds that every look loses, once the backbone has disagreed
        indexes = mission.indexes
        sample = np.linspace(0, len(keyframes) - 1, min(COMPARED, len(keyframes))).astype(int)
        self.views = math.log(distinct_views(indexes.scenes(keyframes[sample]), len(keyframes)))
        self.views = math.log(WATCHED_VIEWS) if on_watch else self.views
        self._matches = vocabulary.scenes.match(indexes.cosines(keyframes, target.scene))
        self.shortlist = Shortlist(indexes, keyframes, target.region, self._matches.numpy())
        self._propose()
        row = int(self.matches.argmax())
        self.looks = [self._judged(row, None, indexes.scenes(self.keyframes[[row]])[0], 0, 0, None)]
        if not on_watch or self._promise(0) > self.calibration.worth_a_look:
            self._take_first_looks(looks)

    @property
    def best(self) -> Look:
        return max(self.looks, key=lambda look: look.log_odds)

    def look_at(self, row: int, rank: int = 0) -> Look:
        self.mission.memory.context.poll()
        record = self.proposals.records[row, rank : rank + 1]
        box = cast(Box, tuple(record["box"][0].tolist()))
        seen = self.vocabulary.scenes.picture_vector(self._crop(row, box))
        direction, rival = self._rival(row, rank)
        logit = float(self.proposals.logits[row, rank])
        look = self._judged(row, box, seen.cpu(), logit, rival, direction)
        self.looks.append(look)
        return look

    def widen(self) -> bool:
        """Take more keyframes into the shortlist, if it can grow."""
        before = self.keyframes
        if not self.shortlist.widen():
            return False
        self._propose()
        rows = np.searchsorted(self.keyframes, before)
        self.looks = [look._replace(row=int(rows[look.row])) for look in self.looks]
        return True

    def settle(self) -> None:
        """In a close call, the backbone is one more witness. Alone, it would agree to anything."""
        best = self.best
        low, high = self.calibration.close
        if self.calibration.close_call is None or not low < best.log_odds < high:
            return
        clues = best.clues._replace(witness=self.ask_backbone(best))
        log_odds = weigh(self.calibration.close_call, clues)
        self.doubt = min(0, log_odds - best.log_odds)
        self.looks = [
            look._replace(log_odds=log_odds if look is best else look.log_odds + self.doubt)
            for look in self.looks
        ]

    def ask_backbone(self, look: Look) -> float:
        backbone = self.mission.backbone
        context = self.mission.memory.context
        context.clear()
        context.append_video(backbone.encode([self._crop(look.row, look.box)], 0))
        answer = yes_over_no(backbone, context, f"Is there a {self.target.name} in the image?")
        return min(SURE_WITNESS, max(-SURE_WITNESS, answer))

    def presence(self) -> np.ndarray:
        """Each keyframe's log odds of showing the thing, once that is known to have been there."""
        best = self.best
        scene = self.matches - self.matches[best.row]
        if best.box is None:
            return (best.log_odds + self.calibration.weights.crop * scene).numpy()
        confirmed, rejected = (self._likeness(passed) for passed in (True, False))
        weights = self.calibration.recurrence
        estimate = weights.region * self.proposals.logits[:, 0] + weights.cosine * confirmed
        estimate += weights.scene * scene + weights.bias
        estimate[rejected > confirmed] = -torch.inf
        for look in sorted(self.looks, key=lambda look: look.log_odds):
            if self._confirms(look):
                estimate[look.row] = look.log_odds
            elif look.box and look.log_odds > REJECTED:  # it leaves the likeness to decide
                estimate[look.row].clamp_(max=best.log_odds - 0.1)
        return estimate.numpy()

    def unexplained(self, presence: np.ndarray) -> int | None:
        """A keyframe that may show another of the kind, which looks unlike those confirmed."""
        best = self.best
        gain = self.calibration.weights.region * (self.proposals.logits[:, 0] - best.clues.region)
        looked = self._likeness(True).maximum(self._likeness(False)) > LOOK_ALIKE
        looked[[look.row for look in self.looks if look.box]] = True
        gain[looked | torch.from_numpy(presence >= 0)] = -torch.inf
        return int(gain.argmax()) if best.box and gain.max() > -min(best.log_odds, 1) else None

    def _rival(self, row: int, rank: int) -> tuple[Tensor, float]:
        """A region's direction, and its best logit for something else."""
        record = self.proposals.records[row, rank : rank + 1]
        [direction] = directions(record)
        nearest = float((self.target.rivals @ direction).max())
        return direction, nearest * float(record["norm"][0]) + float(record["offset"][0])

    def _promise(self, row: int) -> float:
        """The log odds that the detector alone gives its best region."""
        weights = self.calibration.weights
        return (
            weights.region * float(self.proposals.logits[row, 0])
            + weights.rival * self._rival(row, 0)[1]
        )

    def _propose(self) -> None:
        self.keyframes = self.searched[self.shortlist.rows]
        self.matches = self._matches[torch.from_numpy(self.shortlist.rows)]
        self.proposals = propose(self.mission.indexes, self.keyframes, self.target.region)
        self.regions = directions(self.proposals.records[:, 0])

    def _confirms(self, look: Look) -> bool:
        return look is self.best or look.log_odds >= self.calibration.checked

    def _likeness(self, passed: bool) -> Tensor:
        """Each keyframe's cosine to the nearest region that passed its second look, or failed."""
        looks = [k for k in self.looks if (self._confirms(k) if passed else k.log_odds < REJECTED)]
        regions = [look.region for look in looks if look.region is not None]
        if not regions:
            return torch.full((len(self.keyframes),), -1.0)
        return (self.regions @ torch.stack(regions).T).amax(1)

    def box_in(self, row: int) -> Box | None:
        looks = [look for look in self.looks if look.row == row]
        if looks:
            return max(looks, key=lambda look: look.log_odds).box
        return self.best.box and cast(Box, tuple(self.proposals.records["box"][row, 0].tolist()))

    def _crop(self, row: int, box: Box | None) -> Tensor:
        rgb = self.mission.picture(int(self.keyframes[row]))
        return upload(pictures.close_up(rgb, box) if box else rgb, self.mission.backbone.runtime)

    def _take_first_looks(self, looks: int) -> None:
        promise = self.proposals.logits + SCENE_SHARE * self.matches[:, None]
        regions = directions(self.proposals.records)
        for _ in range(min(looks, int(promise.isfinite().sum()))):
            row, rank = divmod(int(promise.argmax()), 2)
            if self.look_at(row, rank).log_odds > CERTAIN:
                return
            promise -= (regions @ regions[row, rank] > LOOK_ALIKE).float()
            promise[row, rank] = -torch.inf

    def _judged(
        self,
        row: int,
        box: Box | None,
        seen: Tensor,
        logit: float,
        rival: float,
        region: Tensor | None,
    ) -> Look:
        match = self.vocabulary.scenes.match
        colours = match(self.vocabulary.colours @ seen)
        named = colours[self.target.colours].max() if self.target.colours else colours.max()
        clues = Clues(
            region=logit,
            rival=rival,
            crop=float(match(seen @ self.target.scene)),
            vagueness=float(match(seen @ self.vocabulary.anything)),
            colour=float(named - colours.max()),
            views=self.views,
            whole=float(box is None),
        )
        return Look(row, box, clues, weigh(self.calibration.weights, clues) + self.doubt, region)


def distinct_views(sample: Tensor, total: int) -> float:
    """Frames that look alike share one count. The sample's lone ones stand for the rest."""
    alike = (sample @ sample.T > DISTINCT_VIEW).sum(1).clamp(min=1)
    return float(torch.where(alike == 1, total / len(sample), 1 / alike).sum())
