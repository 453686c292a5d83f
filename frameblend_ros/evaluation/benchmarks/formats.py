"""The benchmarks' annotation formats. Each reader turns one entry into a video and its cases."""

import difflib
import math
import re
from dataclasses import replace
from typing import Any

from frameblend_ros.evaluation.cases import (
    CHOICE_TOKENS,
    LETTERS,
    Case,
    multiple_choice,
    option_label,
)
from frameblend_ros.evaluation.scoring import Rule, yes_or_no
from frameblend_ros.records import Question

Entry = dict[str, Any]
VideoCases = tuple[str, list[Case]]
OPEN = "open"  # the kind of RVS question that only a judge can score

_NOTHING_ELSE = "Add no other text."
_OVO_FORWARD_PROMPTS = {
    "REC": "People in the video may repeat an action. Count each complete motion once, whoever "
    "makes it.\n{}\nReply with a single number.",
    "SSR": "The video is a tutorial with several steps. This is one of them:\n{}\n"
    "Is the person performing this step now? Reply Yes or No.",
    "CRR": "This question is about the latest frames of the video:\n{}\n"
    "Does the video so far show enough to answer it? Reply Yes or No.",
}


def read_conversations(entry: Entry) -> VideoCases:
    """The format that ReKV and HERMES use for all six benchmarks."""
    cases = []
    turns = entry["conversations"]
    for number, turn in enumerate(turns, start=1):
        name = str(entry["video_id"]) + (f"#{number}" if len(turns) > 1 else "")
        if "choices" in turn:
            kind = entry.get("task") or entry.get("duration_category") or turn.get("question_type")
            right = None if turn.get("answer") is None else turn["choices"].index(turn["answer"])
            case = _choice(name, kind or "", turn["question"], turn["choices"], right)
        else:
            case = _rvs(name, turn)
        cases.append(
            replace(case, at=_just_before(turn["end_time"])) if "end_time" in turn else case
        )
    return entry["video_path"], cases


def read_ovo(entry: Entry) -> VideoCases:
    if "test_info" in entry:
        probes = enumerate(entry["test_info"], start=1)
        return entry["video"], [_ovo_probe(entry, number, probe) for number, probe in probes]
    options = " ".join(f"{LETTERS[i]}. {text};" for i, text in enumerate(entry["options"]))
    prompt = (
        f"Question: {entry['question']}\nOptions:\n{options}\n\nReply with the option's letter."
    )
    # `answer` is often worded differently from the option, so only `gt` is used.
    case = _choice(
        entry["id"], entry["task"], entry["question"], entry["options"], entry["gt"], "ovo"
    )
    question = replace(case.question, prompt=f"{prompt} {_NOTHING_ELSE}", answer_start="")
    at = _just_before(math.ceil(entry["realtime"]))
    return entry["video"], [replace(case, question=question, at=at)]


def read_mlvu(entry: Entry) -> VideoCases:
    # The two free-text tasks are not part of the published score, nor is one empty question.
    if "candidates" not in entry or not entry["question"].strip():
        return entry["video"], []
    choices = entry["candidates"]
    # In two published entries, the answer is worded differently from its option.
    close = difflib.get_close_matches(entry["answer"], choices, 1, cutoff=0.55)
    right = choices.index(entry["answer"] if entry["answer"] in choices or not close else close[0])
    case = _choice(entry["place"], entry["question_type"], entry["question"], choices, right)
    return f"{entry['file']}/{entry['video']}", [case]


def read_video_mme(entry: Entry) -> VideoCases:
    choices = [re.sub(r"^[A-D]\.\s*", "", option) for option in entry["options"]]
    name = entry["question_id"]
    right = list(LETTERS).index(entry["answer"])
    case = _choice(name, entry["duration"], entry["question"], choices, right, "video_mme")
    return f"{entry['videoID']}.mp4", [case]


def read_egoschema(entry: Entry) -> VideoCases:
    choices = [entry[f"option {i}"] for i in range(5)]
    case = _choice(entry["q_uid"], "", entry["question"], choices, entry.get("answer"))
    return f"{entry['q_uid']}.mp4", [case]


def _choice(
    name: str, kind: str, text: str, choices: list[str], right: int | None, rule: Rule = "rekv"
) -> Case:
    case = Case(name, multiple_choice(text, choices), kind)
    if right is None:
        return case
    reference = option_label(choices, right)
    return replace(case, rule=rule, expected=(LETTERS[right],), reference=reference)


def _rvs(name: str, turn: Entry) -> Case:
    span = float(turn.get("start_time", 0)), float(turn["end_time"])
    case = Case(name, Question(turn["question"]), OPEN, reference=turn["answer"], evidence=(span,))
    word = yes_or_no(turn["answer"])
    return replace(case, kind="yes/no", rule="yes_no", expected=(word,)) if word else case


def _ovo_probe(entry: Entry, number: int, probe: Entry) -> Case:
    task = entry["task"]
    if task == "REC":
        text = f"How many times did they {entry['activity']}?"
        right = str(probe["count"])
    else:
        text = probe["step"] if task == "SSR" else entry["question"]
        right = "Yes" if probe["type"] == 1 else "No"
    prompt = f"{_OVO_FORWARD_PROMPTS[task].format(text)} {_NOTHING_ELSE}"
    return Case(
        id=f"{entry['id']}#{number}",
        question=Question(text, max_tokens=CHOICE_TOKENS, prompt=prompt),
        kind=task,
        at=_just_before(math.ceil(probe["realtime"])),
        rule="ovo_count" if task == "REC" else "ovo",
        expected=(right,),
        reference=right,
    )


def _just_before(cut: float) -> float:
    """A video cut at this time does not hold the frame at this time."""
    return max(0.0, cut - 0.001)
