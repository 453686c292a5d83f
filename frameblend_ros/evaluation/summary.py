"""The figures of one run, as summary.json holds them."""

import math
from statistics import NormalDist, fmean

import numpy as np

from frameblend_ros.evaluation.benchmarks.figures import benchmark_figures
from frameblend_ros.evaluation.run import Record, Run

_Z = NormalDist().inv_cdf(0.975)


def summarise(run: Run, answers: list[Record], replays: list[Record]) -> Record:
    kinds = {
        kind: _accuracy([answer for answer in answers if answer["kind"] == kind])
        for kind in sorted({answer["kind"] for answer in answers} - {""})
    }
    scored_kinds = {kind: tally["accuracy"] for kind, tally in kinds.items() if tally["scored"]}
    judged = [answer["judge"]["score"] for answer in answers if "judge" in answer]
    latencies = [answer["latency"] for answer in answers if answer["status"] == "ok"]
    frames = sum(replay["frames"] for replay in replays)
    return {
        "name": run.name,
        **_accuracy(answers),
        "unanswered": len(answers) - len(latencies),
        "kinds": kinds,
        "verdicts": _verdicts(answers),
        "benchmark": benchmark_figures(run.suite.benchmark, scored_kinds),
        "judge_score": fmean(judged) if judged else None,
        "latency": {
            name: percentiles([latency[name] for latency in latencies])
            for name in ("retrieve_ms", "recompute_ms", "ttft_ms", "total_ms")
        },
        "frames": frames,
        "seconds": sum(replay["seconds"] for replay in replays),
        "ms_per_frame": sum(r["ms_per_frame"] * r["frames"] for r in replays) / max(1, frames),
        "peak_host_bytes": max(replay["peak_host_bytes"] for replay in replays),
        "skipped_frames": sum(replay["skipped_frames"] for replay in replays),
        "damage": [note for replay in replays for note in replay["damage"]],
        "baseline": run.baseline,
        "settings": run.used_settings(),
    }


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it holds up for small counts."""
    centre = right + _Z**2 / 2
    reach = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4)
    return max(0.0, (centre - reach) / (total + _Z**2)), min(
        1.0, (centre + reach) / (total + _Z**2)
    )


def percentiles(values: list[float]) -> dict[str, float]:
    return {f"p{p}": float(np.percentile(values, p)) for p in (50, 90, 99) if values}


def _verdicts(answers: list[Record]) -> Record:
    """An invented thing is the worse fault, so the two are never summed."""
    present, absent = (
        [answer["verdict"] for answer in answers if answer["expected_verdict"] == truth]
        for truth in ("seen", "not_seen")
    )
    return {
        "absent": len(absent),
        "invented": absent.count("seen"),
        "present": len(present),
        "missed": present.count("not_seen"),
        "unsure": (present + absent).count("unsure"),
    }


def _accuracy(answers: list[Record]) -> Record:
    def marks(field: str) -> list[bool]:
        return [answer[field] for answer in answers if answer[field] is not None]

    right = sum(marks("correct"))
    scored = len(marks("correct"))
    return {
        "questions": len(answers),
        "scored": scored,
        "correct": right,
        "accuracy": right / scored if scored else None,
        "interval": wilson_interval(right, scored) if scored else None,
        "evidence": {
            "scored": len(marks("best_evidence_correct")),
            "best_correct": sum(marks("best_evidence_correct")),
            "any_correct": sum(marks("any_evidence_correct")),
        },
    }
