"""Builds the suite for a user's own recording, and opens any suite's recordings."""

import hashlib
import logging
from pathlib import Path

from frameblend_ros.evaluation.benchmarks.frame_array import FrameArray
from frameblend_ros.evaluation.cases import Suite
from frameblend_ros.evaluation.question_file import read_questions
from frameblend_ros.recordings.opening import open_recording
from frameblend_ros.recordings.source import Recording
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)


def open_video(path: Path, settings: Settings) -> Recording:
    return FrameArray(path, settings) if path.suffix == ".npy" else open_recording(path, settings)


def load_mission(path: Path, questions: Path, settings: Settings) -> Suite:
    cases = read_questions(questions)
    with open_video(path, settings) as recording:
        end = recording.duration
        files = recording.files
    if late := [str(case.id) for case in cases if end and (case.at or 0) > end + 1]:
        log.warning("`at` is past the recording's end (%.1f s) for %s.", end, ", ".join(late))
    name = "/".join(path.resolve().parts[-2:])
    return Suite(name, {path: dict(enumerate(cases))}, content={"sha256": _hash(files)})


def _hash(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()
