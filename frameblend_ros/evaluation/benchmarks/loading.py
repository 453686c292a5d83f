"""Loads a benchmark from its annotation files and a folder of videos."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.benchmarks import formats
from frameblend_ros.evaluation.cases import Case, Suite
from frameblend_ros.evaluation.tables import line_fault, read_text

log = logging.getLogger(__name__)
BENCHMARKS = {
    "rvs-ego": formats.read_conversations,
    "rvs-movie": formats.read_conversations,
    "ovo-bench": formats.read_ovo,
    "mlvu": formats.read_mlvu,
    "video-mme": formats.read_video_mme,
    "egoschema": formats.read_egoschema,
}
_VIDEO_SUFFIXES = {".mp4", ".mkv", ".avi", ".webm", ".mov", ".npy"}


def load_benchmark(name: str, videos: Path, annotations: Path, skip_missing: bool) -> Suite:
    files = _video_files(videos)
    recordings: dict[Path, dict[int, Case]] = defaultdict(dict)
    missing = set()
    for index, (video, case) in enumerate(read_cases(name, annotations)):
        if path := _find(PurePosixPath(video), files):
            recordings[path][index] = case
        else:
            missing.add(video)
    if missing and not (skip_missing and recordings):
        raise UserError(
            f"{videos} lacks {len(missing)} of the videos, such as {min(missing)}."
            + (" --skip-missing scores the rest." if recordings else "")
        )
    if not recordings:
        raise UserError(f"{annotations} holds no questions.")
    if missing:
        log.warning("Leaving out the questions on %d missing videos.", len(missing))
    # Hashing hundreds of gigabytes would hold up every worker.
    sizes = {str(path.relative_to(videos)): path.stat().st_size for path in recordings}
    return Suite(name, dict(recordings), benchmark=name, content=dict(sizes))


def read_cases(name: str, annotations: Path) -> Iterator[tuple[str, Case]]:
    """Yield each case with its video's published path."""
    for file in sorted(annotations.glob("*.json")) if annotations.is_dir() else [annotations]:
        entries = _load(file)
        if not (isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
            raise UserError(f"{file} must hold a list of {name} entries.")
        public_answers = file.with_name("subset_answers.json")
        answers = _load(public_answers) if name == "egoschema" and public_answers.exists() else {}
        for number, entry in enumerate(entries, start=1):
            read = formats.read_conversations if "conversations" in entry else BENCHMARKS[name]
            try:
                context = {"file": file.stem, "place": f"{file.stem}#{number}"}
                video, cases = read({"answer": answers.get(entry.get("q_uid"))} | entry | context)
                if fault := next(filter(None, (case.question.fault() for case in cases)), ""):
                    raise ValueError(fault)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise UserError(f"{file}, entry {number}, is not valid {name}: {cause}") from error
            yield from ((str(video), case) for case in cases)


def _load(file: Path) -> Any:
    if file.suffix == ".parquet":
        try:
            from pyarrow import parquet

            return parquet.read_table(file).to_pylist()
        except ImportError as error:
            raise UserError(f"Reading {file} needs pyarrow: pip install pyarrow") from error
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {file}: {error}") from error
    try:
        return json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise line_fault(file, error.lineno, f"not valid JSON ({error.msg})") from error


def _video_files(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise UserError(f"{folder} must be the folder that holds the benchmark's videos.")
    by_stem = defaultdict(list)
    for parent, _, names in os.walk(folder, followlinks=True):
        for path in (Path(parent, name) for name in names):
            if path.suffix.lower() in _VIDEO_SUFFIXES and path.exists():
                by_stem[path.stem].append(path)
    return by_stem


def _find(video: PurePosixPath, files: dict[str, list[Path]]) -> Path | None:
    """Published paths are their authors' own, so match as much of a path's end as is needed."""
    found = files.get(video.stem, [])
    for depth in range(1, len(video.parts) + 1):
        found = [path for path in found if path.parts[-depth:] == video.parts[-depth:]] or found
    if len(found) > 1:
        raise UserError(f"{video} could be any of {', '.join(sorted(map(str, found)))}.")
    return found[0] if found else None
