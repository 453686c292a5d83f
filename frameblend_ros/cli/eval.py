"""`frameblend eval`: replays a recording or a benchmark, and scores the answers."""

import argparse
import hashlib
import logging
import re
from pathlib import Path
from typing import Any, get_args

from frameblend_ros.cli.config_file import read_config
from frameblend_ros.cli.options import ASKING, SAVING, add_settings, settings_from
from frameblend_ros.cli.printing import printable
from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.benchmarks.loading import BENCHMARKS, load_benchmark
from frameblend_ros.evaluation.cases import Suite
from frameblend_ros.evaluation.jobs import answer_questions, judge_answers, my_jobs
from frameblend_ros.evaluation.judge import KEY_VARIABLE, Judge
from frameblend_ros.evaluation.report import render_report
from frameblend_ros.evaluation.results import write_results
from frameblend_ros.evaluation.run import Record, Run, write_whole
from frameblend_ros.evaluation.suites import load_mission
from frameblend_ros.records import Baseline
from frameblend_ros.settings import Settings

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recording", type=Path, help="A bag or a video file. For a benchmark, its videos' folder")
    add("--questions", type=Path, required=True, metavar="FILE", help="JSON Lines or CSV")
    add("--out", type=Path, required=True, metavar="DIR", help="An interrupted run resumes here")
    add("--baseline", choices=get_args(Baseline), help="Show such frames, in place of retrieval")
    add(
        "--compare",
        action="append",
        default=[],
        metavar="CHANGES",
        help="Add a run to the report: recompute=none,fps=1 or baseline=uniform or a YAML file",
    )
    add = parser.add_argument_group("benchmarks").add_argument
    add("--benchmark", choices=BENCHMARKS, help="Read --questions as this benchmark's annotations")
    add("--skip-missing", action="store_true", help="Leave out questions whose video is absent")
    add("--judge", metavar="URL", help=f"Scores RVS's open answers. Its key is {KEY_VARIABLE}")
    add("--judge-model", default="gpt-3.5-turbo-0125", metavar="NAME", help="Default: %(default)s")
    add_settings(parser, ASKING - SAVING)


def run(arguments: argparse.Namespace) -> int:
    judge = Judge(arguments.judge, arguments.judge_model) if arguments.judge else None
    if judge and arguments.benchmark not in ("rvs-ego", "rvs-movie"):
        raise UserError("--judge is only for --benchmark rvs-ego and rvs-movie.")
    settings = settings_from(arguments)
    suite = _load_suite(arguments, settings)
    name = f"baseline={arguments.baseline}" if arguments.baseline else "frameblend"
    runs = [_run(name, suite, settings, {"baseline": arguments.baseline}, arguments.out)]
    for text in dict.fromkeys(arguments.compare):
        changes = {"baseline": arguments.baseline} | _changes(text)
        runs.append(_run(text, suite, settings, changes, arguments.out / "compare" / _slug(text)))

    jobs = my_jobs(suite, runs)
    answer_questions(suite, jobs)
    try:
        if judge:
            judge_answers(judge, jobs)
    finally:
        status = _publish(suite, runs, arguments.out / "report.html")
    return status


def _load_suite(arguments: argparse.Namespace, settings: Settings) -> Suite:
    paths = arguments.recording, arguments.questions
    if arguments.benchmark:
        return load_benchmark(arguments.benchmark, *paths, arguments.skip_missing)
    return load_mission(*paths, settings)


def _run(name: str, suite: Suite, base: Settings, changes: dict[str, Any], folder: Path) -> Run:
    baseline = changes.pop("baseline")
    if baseline not in (None, *get_args(Baseline)):
        raise UserError(f"baseline must be uniform or recent, not {baseline!r}.")
    # A journal would bring back frames from later than a question's time.
    settings = base.updated(changes | {"mission_dir": "none"})
    run = Run(name, suite, settings, baseline, folder)
    run.check_folder()
    return run


def _changes(text: str) -> dict[str, Any]:
    if text.endswith((".yaml", ".yml")):
        return read_config(Path(text))
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise UserError(f"--compare takes name=value,name=value or a YAML file, not {text!r}.")
    return {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}


def _slug(text: str) -> str:
    """Text that is not fit for a folder's name as it stands gets a hash, to stay distinct."""
    slug = re.sub(r"[^\w=,.-]+", "_", text)[-80:]
    return (
        slug if slug == text else f"{slug}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:6]}"
    )


def _publish(suite: Suite, runs: list[Run], report: Path) -> int:
    finished = list(filter(None, map(write_results, runs)))
    if len(finished) < len(runs):
        log.info("This worker is done. The last one to finish writes the report.")
        return 0
    write_whole(report, render_report(suite, finished))
    for results in finished:
        print(printable(_headline(results.summary)))
    print(f"Report: {report}")
    return 1 if any(results.summary["unanswered"] for results in finished) else 0


def _headline(summary: Record) -> str:
    kinds = [
        f"{kind} {tally['correct']}/{tally['scored']}"
        for kind, tally in summary["kinds"].items()
        if tally["scored"]
    ]
    counts = {
        "not scored": summary["questions"] - summary["scored"],
        "with no answer": summary["unanswered"],
    }
    verdicts = summary["verdicts"]
    faults = "invented {invented}/{absent}, missed {missed}/{present}, unsure {unsure}"
    return "; ".join(
        [
            f"{summary['name']}: {summary['correct']} of {summary['scored']} right"
            + (f" ({', '.join(kinds)})" if kinds else ""),
            *([faults.format(**verdicts)] if verdicts["absent"] or verdicts["present"] else []),
            *(f"{count} {label}" for label, count in counts.items() if count),
            *(f"{name} {share:.1%}" for name, share in summary["benchmark"].items()),
            f"{summary['frames']} frames at {summary['ms_per_frame']:.0f} ms",
        ]
    )
