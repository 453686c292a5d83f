"""`frameblend ask`: watches a recording, or opens a saved mission, and answers questions."""

import argparse
from pathlib import Path

from frameblend_ros.camera.progress import frames_with_progress
from frameblend_ros.camera.source import Recording
from frameblend_ros.cli.opening import recording_or_mission
from frameblend_ros.cli.options import add_settings, settings_from
from frameblend_ros.cli.printing import print_answer
from frameblend_ros.errors import UserError
from frameblend_ros.records import Question, Status
from frameblend_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="A bag, a video file or a saved mission")
    parser.add_argument("questions", nargs="+", metavar="question", help="Each in its own quotes")
    parser.add_argument("--json", action="store_true", help="Print one line of JSON per question")
    for bound in ("since", "until"):
        parser.add_argument(
            f"--{bound}",
            type=float,
            default=0.0,
            metavar="SECONDS",
            help=f"Search only {bound} this time after the first frame. Negative: before the last",
        )
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    questions = [Question(text, arguments.since, arguments.until) for text in arguments.questions]
    for question in questions:
        if fault := question.fault():
            raise UserError(fault)
    with recording_or_mission(arguments.recording, settings) as (recording, settings):
        return _answer(settings, recording, questions, arguments.json)


def _answer(
    settings: Settings, recording: Recording | None, questions: list[Question], as_json: bool
) -> int:
    from frameblend_ros.engine import Engine  # loads torch, so only once the input is checked

    all_ok = True
    with Engine(settings, read_only=recording is None) as engine:
        for frame in frames_with_progress(recording) if recording else ():
            engine.observe(frame)
        for question in questions:
            answer = engine.ask(question)
            print_answer(answer, as_json)
            all_ok &= answer.status == Status.OK
    return 0 if all_ok else 1
