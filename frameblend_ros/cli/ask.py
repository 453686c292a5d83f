"""`frameblend ask`: watches a recording, or opens a saved mission, and answers questions."""

import argparse
from pathlib import Path

from frameblend_ros.cli.opening import recording_or_mission
from frameblend_ros.cli.options import add_questions, add_settings, settings_from
from frameblend_ros.cli.printing import print_answer
from frameblend_ros.recordings.progress import frames_with_progress
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Question, Status
from frameblend_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="A bag, a video file or a saved mission")
    add_questions(parser)
    add_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = settings_from(arguments)
    bounds = arguments.since, arguments.until
    questions = [Question(text, *bounds).checked() for text in arguments.questions]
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
