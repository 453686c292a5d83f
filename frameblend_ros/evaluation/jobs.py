"""One process's share of an evaluation. Under torchrun, workers take the videos in turn."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.benchmarks.formats import OPEN
from frameblend_ros.evaluation.cases import Suite
from frameblend_ros.evaluation.judge import Judge
from frameblend_ros.evaluation.replay import Task, replay
from frameblend_ros.evaluation.run import Run
from frameblend_ros.evaluation.suites import open_video
from frameblend_ros.settings import AUTO, Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One replay. Runs that differ only in their baseline share it."""

    runs: list[Run]
    number: int  # of the recording in its suite
    path: Path

    def tasks(self) -> Iterator[Task]:
        for run in self.runs:
            yield from (Task(run, *item) for item in run.suite.recordings[self.path].items())

    def unanswered(self) -> list[Task]:
        saved = ((task, task.run.load("answer", task.place)) for task in self.tasks())
        return [task for task, answer in saved if not answer or answer["status"] == "failed"]

    def is_done(self) -> bool:
        return all(run.load("replay", self.number) for run in self.runs) and not self.unanswered()


def my_jobs(suite: Suite, runs: list[Run]) -> list[Job]:
    jobs = [
        Job([run for run in runs if run.settings == settings], number, path)
        for settings in dict.fromkeys(run.settings for run in runs)
        for number, path in enumerate(suite.recordings)
    ]
    # Other launchers set RANK too, but only torchrun's workers are known to run this command.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return jobs
    return jobs[int(os.environ["RANK"]) :: int(os.environ["WORLD_SIZE"])]


def answer_questions(suite: Suite, jobs: list[Job]) -> None:
    pending = [job for job in jobs if not job.is_done()]
    for job in pending:  # an unreadable video should stop the run now, not hours into it
        open_video(job.path, job.runs[0].settings).close()
    for settings in dict.fromkeys(job.runs[0].settings for job in pending):
        _answer_with(settings, suite, [job for job in pending if job.runs[0].settings == settings])


def _answer_with(settings: Settings, suite: Suite, jobs: list[Job]) -> None:
    import torch  # slow, so only once the input is checked

    from frameblend_ros.engine import Engine
    from frameblend_ros.models.host import release_memory

    # `auto` settings go by free memory, so the run before must have given its own back.
    release_memory()
    with Engine(_on_own_gpu(settings, torch.cuda.device_count())) as engine:
        for run in jobs[0].runs:
            run.begin(engine.settings)
        for count, job in enumerate(jobs, start=1):
            tasks = job.unanswered()
            log.info("Replay %d of %d, with %d questions to ask.", count, len(jobs), len(tasks))
            with open_video(job.path, settings) as recording:
                figures = replay(engine, recording, tasks, to_end=not suite.benchmark)
            for run in job.runs:
                run.save("replay", job.number, figures)
            engine.reset()


def _on_own_gpu(settings: Settings, gpus: int) -> Settings:
    rank = os.environ.get("LOCAL_RANK")
    if rank is None or settings.device not in (AUTO, "cuda") or not gpus:
        return settings
    return settings.updated({"device": f"cuda:{int(rank) % gpus}"})


def judge_answers(judge: Judge, jobs: list[Job]) -> None:
    tasks = [task for job in jobs for task in job.tasks() if task.case.kind == OPEN]
    for run, place, case in tqdm(tasks, desc="Judging", unit="", mininterval=1):
        answer = run.load("answer", place) or {}
        if "judge" in answer:
            if (model := answer["judge"]["model"]) != judge.model:
                raise UserError(
                    f"{run.folder} was judged by {model}. Judge a run in another --out."
                )
        elif answer["status"] != "ok":
            run.save("answer", place, answer | {"correct": False})
        elif verdict := judge.verdict(case.question.text, case.reference, answer["text"]):
            run.save(
                "answer", place, answer | {"correct": verdict["pred"] == "yes", "judge": verdict}
            )
        else:
            log.warning("The judge gave no verdict on %s, so it stays unscored.", case.id)
