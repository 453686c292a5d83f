"""What an evaluation asks, whether it comes from a question file or from a benchmark."""

from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase as LETTERS

from frameblend_ros.evaluation.scoring import Rule
from frameblend_ros.records import Question, Span, Verdict

CHOICE_TOKENS = 16  # enough for a letter and the start of its option


@dataclass(frozen=True)
class Case:
    """A question and how to score it. The engine sees only `question`."""

    id: str | int
    question: Question
    kind: str = ""
    at: float | None = None  # frames up to this time are seen; None means all
    rule: Rule | None = None  # None leaves the answer unscored, or to the judge
    expected: tuple[str, ...] = ()  # what the rule looks for
    reference: str = ""  # the right answer, as a person or the judge reads it
    evidence: tuple[Span, ...] = ()
    verdict: Verdict | None = None
    value: tuple[float, float] | None = None  # the lowest and highest that are right


@dataclass(frozen=True)
class Suite:
    name: str
    recordings: dict[Path, dict[int, Case]]  # cases by their place in the whole suite
    benchmark: str = ""
    content: dict[str, object] = field(default_factory=dict)  # tells if the recordings changed

    @property
    def cases(self) -> dict[int, Case]:
        return dict(sorted(item for cases in self.recordings.values() for item in cases.items()))


def multiple_choice(text: str, choices: list[str]) -> Question:
    """Lay a question out as ReKV and HERMES do."""
    if not 2 <= len(choices) <= len(LETTERS):
        raise ValueError(f"there must be 2 to {len(LETTERS)} choices, not {len(choices)}")
    options = "".join(f"({LETTERS[i]}) {choice}\n" for i, choice in enumerate(choices))
    prompt = f"Question: {text}\nOptions:\n{options}Only give the best option."
    return Question(text, max_tokens=CHOICE_TOKENS, prompt=prompt, answer_start="Best option: (")


def option_label(choices: list[str], index: int) -> str:
    return f"({LETTERS[index]}) {choices[index]}"
