"""Fit the weights that turn a second look into a confidence, for a preset's Calibration.

    frameblend ask RECORDING "Hello?" --mission-dir MISSION      # once for each recording
    python scripts/calibrate_looking.py MISSION QUESTIONS [MISSION QUESTIONS ...]

It uses the questions that have a `verdict` and name one thing over a plain span.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from frameblend_ros.engine import Engine
from frameblend_ros.evaluation.question_file import read_questions
from frameblend_ros.models.calibration import Clues
from frameblend_ros.questions.looking import FIRST_LOOKS
from frameblend_ros.questions.planner import plan_of
from frameblend_ros.records import Verdict
from frameblend_ros.settings import Settings

PENALTY = 0.002  # on the squared weights of standardised clues


class Example(NamedTuple):
    present: bool
    looks: list[Clues]
    close_call: Clues | None


@torch.inference_mode()
def examples(mission: Path, questions: Path) -> Iterator[Example]:
    with Engine(Settings(mission_dir=str(mission)), read_only=True) as engine:
        timeline = engine.mission.timeline
        for case in read_questions(questions):
            plan = plan_of(case.question.text)
            thing = plan.thing
            qualified = plan.period or plan.present or plan.before or plan.after or case.at
            if not (case.verdict and thing) or qualified or thing.subject or thing.language != "en":
                continue
            span = timeline.between(*timeline.bounds(case.question.since, case.question.until))
            looking = engine.finder.look(thing.name, timeline.keyframes_in(span))
            best = looking.best
            low, high = looking.calibration.close
            close = low - 0.5 < best.log_odds < high + 0.5
            witnessed = best.clues._replace(witness=looking.ask_backbone(best)) if close else None
            yield Example(case.verdict is Verdict.SEEN, [k.clues for k in looking.looks], witnessed)


def fit(looks: list[list[Clues]], present: list[bool]) -> Clues:
    """Logistic regression in which an example scores as its best look does."""
    clues = torch.tensor([(own * (FIRST_LOOKS + 1))[: FIRST_LOOKS + 1] for own in looks])
    spread, mean = torch.std_mean(clues[..., :-1].flatten(0, 1), 0)
    spread = spread.where(spread > 0, torch.inf)
    weights = torch.zeros(len(mean) + 1)
    weights[Clues._fields.index("crop")] = 1
    optimiser = torch.optim.LBFGS(
        [weights.requires_grad_()], max_iter=300, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        log_odds = ((clues[..., :-1] - mean) / spread @ weights[:-1]).amax(1) + weights[-1]
        error = torch.nn.functional.binary_cross_entropy_with_logits(
            log_odds, torch.tensor(present).float()
        )
        total = error + PENALTY * weights[:-1].square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    plain = weights.detach()[:-1] / spread
    return Clues(
        *(round(x, 2) for x in [*plain.tolist(), float(weights[-1].detach() - plain @ mean)])
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="MISSION QUESTIONS")
    paths = parser.parse_args().paths
    found = [e for pair in zip(paths[::2], paths[1::2], strict=True) for e in examples(*pair)]
    close = [example for example in found if example.close_call]
    print(f"{len(found)} examples, of which {len(close)} are close calls")
    print("weights", fit([e.looks for e in found], [e.present for e in found]))
    print("close_call", fit([[e.close_call] for e in close], [e.present for e in close]))


if __name__ == "__main__":
    main()
