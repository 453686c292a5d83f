"""The figures that benchmarks publish beside plain accuracy, and EgoSchema's submission."""

import csv
import io
from statistics import fmean
from typing import Any

from frameblend_ros.evaluation.scoring import rekv_letter

_OVO_CATEGORIES = {
    "real_time": ("OCR", "ACR", "ATR", "STU", "FPD", "OJR"),
    "backward": ("EPM", "ASI", "HLD"),
    "forward": ("REC", "SSR", "CRR"),
}


def benchmark_figures(benchmark: str, accuracy_by_kind: dict[str, float]) -> dict[str, float]:
    """Each is an unweighted mean, and is left out if a part of it has no questions."""
    if benchmark == "mlvu" and accuracy_by_kind:
        return {"mean_over_tasks": fmean(accuracy_by_kind.values())}
    if benchmark != "ovo-bench":
        return {}
    figures = _means(accuracy_by_kind, _OVO_CATEGORIES)
    totals = {"real_time_and_backward": ("real_time", "backward"), "total": (*_OVO_CATEGORIES,)}
    return figures | _means(figures, totals)


def egoschema_submission(answers: list[dict[str, Any]]) -> str:
    """A reply with no letter counts as the first option, as in ReKV."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["q_uid", "answer"])
    for answer in answers:
        name = str(answer["id"])
        # The apostrophe keeps a spreadsheet from running the cell as a formula.
        cell = name if name[:1].isalnum() else f"'{name}"
        writer.writerow([cell, max(0, "ABCDE".find(rekv_letter(answer["text"])))])
    return text.getvalue()


def _means(values: dict[str, float], groups: dict[str, tuple[str, ...]]) -> dict[str, float]:
    return {
        name: fmean(values[part] for part in parts)
        for name, parts in groups.items()
        if values.keys() >= set(parts)
    }
