"""Turns a user's question file into cases. Every fault is reported with its line."""

import ast
import difflib
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.cases import LETTERS, Case, multiple_choice, option_label
from frameblend_ros.evaluation.scoring import folded
from frameblend_ros.evaluation.tables import Row, line_fault, read_rows
from frameblend_ros.records import Question, Span, Verdict

FIELDS = (
    "question",
    "id",
    "kind",
    "at",
    "since",
    "until",
    "accept",
    "choices",
    "answer",
    "evidence",
    "verdict",
    "value",
)


def read_questions(path: Path) -> list[Case]:
    cases: list[Case] = []
    for line, row in read_rows(path, "question", ("at", "since", "until", "evidence", "value")):
        try:
            cases.append(_case(row, default_id=f"q{len(cases) + 1}"))
        except ValueError as error:
            raise line_fault(path, line, error) from error
    if not cases:
        raise UserError(f"{path} holds no questions.")
    return cases


def _case(row: Row, default_id: str) -> Case:
    _refuse_misspelt_fields(row)
    if not isinstance(row.get("question"), str):
        raise ValueError("`question` is missing, empty or not text")
    case = Case(
        id=row["id"] if type(row.get("id")) is int else _text(row.get("id", default_id), "id"),
        question=Question(row["question"]),
        kind=_text(row.get("kind", ""), "kind"),
        at=_seconds(row["at"], "at") if "at" in row else None,
        evidence=_spans(row["evidence"]) if "evidence" in row else (),
    )
    if case.at is not None and case.at < 0:
        raise ValueError(f"`at` must be 0 or more, not {case.at:g}")
    case = (
        _with_choices(case, row) if row.keys() & {"choices", "answer"} else _with_words(case, row)
    )
    case = _with_findings(case, row)
    since, until = (_seconds(row.get(name, 0), name) for name in ("since", "until"))
    question = replace(case.question, since=since, until=until)
    if fault := question.fault():
        raise ValueError(fault)
    return replace(case, question=question)


def _refuse_misspelt_fields(row: Row) -> None:
    """Other columns, such as notes, are the user's own business."""
    missing = [name for name in FIELDS if name not in row]
    for name in sorted(row.keys() - FIELDS):
        bare = re.sub(r"[ _]*(\(.*\)|_s|_sec|seconds)$", "", name)
        if close := difflib.get_close_matches(bare, missing, n=1, cutoff=0.8):
            raise ValueError(
                f"there is no field `{name}`. Rename it `{close[0]}`, if you meant that"
            )


def _with_words(case: Case, row: Row) -> Case:
    if "accept" not in row:
        return case
    words = _texts(row["accept"], "accept")
    if not all(word.strip("* ") for word in words):
        raise ValueError("`accept` has an entry with no word in it, which any answer would match")
    return replace(case, rule="words", expected=tuple(words), reference=" | ".join(words))


def _with_findings(case: Case, row: Row) -> Case:
    wanted = [case.reference]
    if "verdict" in row:
        name = re.sub(r"[\s-]+", "_", _text(row["verdict"], "verdict")).upper()
        if name not in ("SEEN", "NOT_SEEN", "UNSURE"):
            raise ValueError(f"`verdict` must be seen, not_seen or unsure, not {row['verdict']!r}")
        case = replace(case, verdict=Verdict[name])
        wanted.append(name.lower())
    if "value" in row:
        given = row["value"]
        if isinstance(given, str) and not given.startswith("["):
            given = re.split("[-|;\N{EN DASH}]", given)
        ends = [_seconds(end, "value") for end in _list(given, "value")]
        if not 1 <= len(ends) <= 2 or ends[0] > ends[-1]:
            raise ValueError("`value` must be a number or a range, such as [2, 3] or 2-3")
        case = replace(case, value=(ends[0], ends[-1]))
        wanted.append(" to ".join(f"{end:g}" for end in dict.fromkeys(ends)))
    return replace(case, reference="; ".join(filter(None, wanted)))


def _with_choices(case: Case, row: Row) -> Case:
    if "choices" not in row:
        raise ValueError("`answer` goes with `choices`. For an open question, use `accept`")
    if "accept" in row or "answer" not in row:
        raise ValueError("`choices` needs `answer`, in place of `accept`")
    choices = _texts(row["choices"], "choices")
    answer = folded(_text(row["answer"], "answer"))
    question = multiple_choice(case.question.text, choices)
    places = range(len(choices))
    right = [i for i in places if folded(choices[i]) == answer]
    right = right or [i for i in places if LETTERS[i] == answer.strip("().").upper()]
    if not right:
        raise ValueError(
            f"`answer` must be one of the choices or its letter, not {row['answer']!r}"
        )
    return replace(
        case,
        question=question,
        rule="letter",
        expected=tuple(LETTERS[i] for i in right),
        reference=option_label(choices, right[0]),
    )


def _text(value: Any, name: str) -> str:
    if isinstance(value, list | tuple | dict | None):
        raise ValueError(f"`{name}` must hold text, not {value!r}")
    return str(value).strip()


def _texts(value: Any, name: str) -> list[str]:
    if isinstance(value, str) and not value.startswith("["):
        # The strongest separator present is the one meant. 1,000 is one number.
        separator = next((s for s in (r"\|", "\n", ";") if re.search(s, value)), r",(?!\d{3}\b)")
        value = [part for part in re.split(separator, value) if part.strip()] or [""]
    return [_text(part, name) for part in _list(value, name)]


def _list(value: Any, name: str) -> list[Any]:
    """A cell may hold a list as JSON or as pandas writes it."""
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError) as error:
            raise ValueError(f"`{name}` is not a valid list: {value}") from error
    return list(value) if isinstance(value, list | tuple) else [value]


def _spans(value: Any) -> tuple[Span, ...]:
    if isinstance(value, str) and not value.startswith("["):
        value = [re.split("[-\N{EN DASH}]", span) for span in re.split("[|;\n]", value) if span]
    spans = _list(value, "evidence")
    if spans and not isinstance(spans[0], list | tuple):
        spans = [spans]
    if not all(isinstance(span, list | tuple) and len(span) == 2 for span in spans):
        raise ValueError("`evidence` must be spans in seconds, such as [[0, 8]] or 0-8 | 16-24")
    seconds = tuple((_seconds(a, "evidence"), _seconds(b, "evidence")) for a, b in spans)
    if not all(0 <= start <= end for start, end in seconds):
        raise ValueError("an `evidence` span must start at 0 or later, and not after its end")
    return seconds


def _seconds(value: Any, name: str) -> float:
    text = str(value).strip().removesuffix("s").strip()
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"`{name}` is ambiguous: {text}. Use a decimal point and no grouping")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise ValueError(f"`{name}` must be a number of seconds, such as 90.5, not {value!r}")
    return seconds
