"""`frameblend ask`: watches a recording, or opens a saved mission, and answers questions."""

import argparse
from dataclasses import replace
from pathlib import Path

from frameblend_ros.cli.opening import engine_that_watched
from frameblend_ros.cli.options import ASKING, add_questions, add_settings
from frameblend_ros.cli.printing import print_answer
from frameblend_ros.records import Question, Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="A bag, a video file or a saved mission")
    add_questions(parser)
    add_settings(parser, ASKING)


def run(arguments: argparse.Namespace) -> int:
    bounds = arguments.since, arguments.until
    questions = [Question(text, *bounds).checked() for text in arguments.questions]
    all_ok = True
    subject = ""
    with engine_that_watched(arguments.recording, arguments, watch="") as engine:
        for question in questions:
            answer = engine.ask(replace(question, subject=subject))
            subject = answer.thing or subject
            print_answer(answer, arguments.json)
            all_ok &= answer.status == Status.OK
    return 0 if all_ok else 1
