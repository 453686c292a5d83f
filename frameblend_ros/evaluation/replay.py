"""Plays one recording to the engine, and asks each question at its time."""

import base64
import math
import time
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from frameblend_ros.evaluation.cases import Case
from frameblend_ros.evaluation.run import Record, Run
from frameblend_ros.evaluation.scoring import in_spans, is_correct
from frameblend_ros.recordings.progress import frames_with_progress
from frameblend_ros.recordings.source import Recording
from frameblend_ros.records import Answer, Status, Verdict

if TYPE_CHECKING:
    from frameblend_ros.engine import Engine

THUMBNAILS = 8
_TIMELINE_POINTS = 400


class Task(NamedTuple):
    run: Run
    place: int  # of the case in its suite
    case: Case

    @property
    def at(self) -> float:
        return math.inf if self.case.at is None else self.case.at

    def ask(self, engine: "Engine") -> None:
        answer = engine.ask(self.run.question(self.case))
        self.run.save("answer", self.place, _scored(self.case, answer) | _pictures(engine, answer))


def replay(engine: "Engine", recording: Recording, tasks: Iterable[Task], to_end: bool) -> Record:
    """Save each task's answer as it comes, and return the figures of the replay."""
    waiting = deque(sorted(tasks, key=lambda task: task.at))
    timeline = []  # seconds, ms on the frame, host bytes

    for frame in frames_with_progress(recording):
        while waiting and waiting[0].at < frame.t:
            waiting.popleft().ask(engine)
        if not (waiting or to_end):
            break
        started = time.perf_counter()
        engine.observe(frame)
        if frame.glance:
            continue
        timeline.append((frame.t, (time.perf_counter() - started) * 1e3, engine.stats().host_bytes))
    for task in tqdm(waiting, desc="Questions", unit="", mininterval=1, disable=not waiting):
        task.ask(engine)
    stats = engine.stats()
    return {
        "frames": stats.frames,
        "seconds": stats.seconds,
        "ms_per_frame": stats.ms_per_frame,
        "peak_host_bytes": max(host_bytes for _, _, host_bytes in timeline),
        "skipped_frames": recording.skipped_frames,
        "damage": recording.damage,
        "timeline": [*timeline[: -1 : 1 + len(timeline) // _TIMELINE_POINTS], timeline[-1]],
    }


def _pictures(engine: "Engine", answer: Answer) -> Record:
    """The best frame is whole, so that it can be checked. Benchmarks have too many for that."""
    jpegs = [seen.thumbnail for seen in answer.evidence[:THUMBNAILS]]
    if jpegs and answer.understood:
        jpegs[0] = engine.picture(answer.evidence[0].id)
    return {"thumbnails": [base64.b64encode(jpeg).decode() for jpeg in jpegs]}


def _scored(case: Case, answer: Answer) -> Record:
    ends_count = case.verdict is not None
    hits = [in_spans(seen.t, case.evidence, ends_count) for seen in answer.evidence]
    marks = []
    if case.rule:
        marks.append(is_correct(case.rule, answer.text, case.expected))
    if case.verdict:
        must_show = case.verdict is Verdict.SEEN and bool(case.evidence)
        marks.append(answer.verdict == case.verdict and (any(hits[:1]) or not must_show))
    if case.value:
        marks.append(answer.value is not None and case.value[0] <= answer.value <= case.value[1])
    correct = answer.status == Status.OK and all(marks) if marks else None
    return {
        "id": case.id,
        "kind": case.kind,
        "at": case.at,
        **answer.to_json(),
        "expected": case.reference,
        "expected_verdict": case.verdict.to_json() if case.verdict else None,
        "correct": correct,
        "best_evidence_correct": any(hits[:1]) if case.evidence else None,
        "any_evidence_correct": any(hits) if case.evidence else None,
    }
