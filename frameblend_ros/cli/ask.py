"""`frameblend ask`: watches a recording, or opens a saved mission, and answers questions."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from frameblend_ros.camera.progress import frames_with_progress
from frameblend_ros.camera.recording import open_recording
from frameblend_ros.cli.options import add_settings, settings_from
from frameblend_ros.cli.printing import print_answer
from frameblend_ros.errors import UserError
from frameblend_ros.records import Frame, Question, Status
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
    if _is_mission(arguments.recording):
        saved = settings.updated({"mission_dir": arguments.recording.absolute()})
        return _answer(saved, (), questions, arguments.json, read_only=True)
    if settings.mission_dir and _is_mission(Path(settings.mission_dir).expanduser()):
        raise UserError(
            f"{settings.mission_dir} already holds a mission, and this recording would be added "
            "to it. Give --mission-dir a new folder, or none."
        )
    with open_recording(arguments.recording, settings) as recording:
        return _answer(settings, frames_with_progress(recording), questions, arguments.json)


def _is_mission(folder: Path) -> bool:
    return (folder / "mission.db").is_file()


def _answer(
    settings: Settings,
    frames: Iterable[Frame],
    questions: list[Question],
    as_json: bool,
    read_only: bool = False,
) -> int:
    from frameblend_ros.engine import Engine  # loads torch, so only once the input is checked

    all_ok = True
    with Engine(settings, read_only=read_only) as engine:
        for frame in frames:
            engine.observe(frame)
        for question in questions:
            answer = engine.ask(question)
            print_answer(answer, as_json)
            all_ok &= answer.status == Status.OK
    return 0 if all_ok else 1
