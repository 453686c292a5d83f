"""Renders report.html: one file, with no script and nothing to fetch."""

import math
from pathlib import Path
from typing import NamedTuple

import jinja2

from frameblend_ros.evaluation.cases import Suite
from frameblend_ros.evaluation.replay import THUMBNAILS
from frameblend_ros.evaluation.results import Results
from frameblend_ros.evaluation.scoring import in_spans
from frameblend_ros.questions.phrasing import clock

_PICTURE_BUDGET = 1500  # past this, answers show fewer thumbnails each, so the page still opens
Series = list[tuple[float, float]]  # seconds, value


class Plot(NamedTuple):
    title: str
    series: list[Series]  # one per run
    joined: bool
    x_ticks: list[float]
    y_ticks: list[float]


def render_report(suite: Suite, runs: list[Results]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["clock"] = lambda t: clock(round(t)).removeprefix("0:")
    environment.filters["percent"] = lambda share: f"{share:.1%}"
    environment.tests["within"] = in_spans
    cases = list(suite.cases.values())
    return environment.get_template("report.html").render(
        suite=suite,
        summaries=[run.summary for run in runs],
        questions=list(zip(cases, zip(*(run.answers for run in runs), strict=True), strict=True)),
        plots=_plots(runs),
        thumbnails=max(1, min(THUMBNAILS, _PICTURE_BUDGET // (len(cases) * len(runs)))),
    )


def _plots(runs: list[Results]) -> list[Plot]:
    timelines = [max(run.replays, key=lambda replay: replay["seconds"])["timeline"] for run in runs]
    first_tokens = [
        [
            (a["coverage"]["end"], a["latency"]["ttft_ms"])
            for a in run.answers
            if a["status"] == "ok"
        ]
        for run in runs
    ]
    memory = [[(t, host_bytes / 2**20) for t, _, host_bytes in line] for line in timelines]
    return [
        _plot("Time to first token, ms", first_tokens, joined=False),
        _plot("Work per frame, ms", [[(t, ms) for t, ms, _ in line] for line in timelines]),
        _plot("Host memory, MiB", memory),
    ]


def _plot(title: str, series: list[Series], joined: bool = True) -> Plot:
    seconds, top = (max((p[axis] for line in series for p in line), default=0) for axis in (0, 1))
    unit = 60 if seconds > 120 else 1  # so that ticks fall on whole minutes
    x_ticks = [unit * tick for tick in _ticks(max(4, seconds) / unit)]
    return Plot(title, series, joined, x_ticks, _ticks(top or 1))


def _ticks(top: float) -> list[float]:
    """Return up to six round numbers, from 0 to at least `top`."""
    decade = 10 ** math.floor(math.log10(top / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if top <= 5 * decade * factor)
    return [step * i for i in range(math.ceil(top / step) + 1)]
