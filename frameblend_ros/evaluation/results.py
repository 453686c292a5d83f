"""Gathers a finished run, and writes answers.jsonl and summary.json."""

import json
from typing import NamedTuple

from frameblend_ros.evaluation.benchmarks.figures import egoschema_submission
from frameblend_ros.evaluation.run import Record, Run, write_whole
from frameblend_ros.evaluation.summary import summarise


class Results(NamedTuple):
    summary: Record
    answers: list[Record]  # in the order of the question file
    replays: list[Record]


def write_results(run: Run) -> Results | None:
    """Return None, having written nothing, if another worker is still at work on the run."""
    answers = list(filter(None, (run.load("answer", place) for place in run.suite.cases)))
    numbers = range(len(run.suite.recordings))
    replays = list(filter(None, (run.load("replay", number) for number in numbers)))
    if len(answers) < len(run.suite.cases) or len(replays) < len(numbers):
        return None
    summary = summarise(run, answers, replays)
    lines = ({k: v for k, v in answer.items() if k != "thumbnails"} for answer in answers)
    write_whole(run.folder / "answers.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    write_whole(run.folder / "summary.json", json.dumps(summary, indent=2) + "\n")
    if run.suite.benchmark == "egoschema":
        write_whole(run.folder / "submission.csv", egoschema_submission(answers))
    return Results(summary, answers, replays)
