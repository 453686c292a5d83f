"""Forgetting, retention and shedding."""

import os
import shutil
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest
from tiny_models import frames, picture

from frameblend_ros.cli.main import main
from frameblend_ros.errors import UserError
from frameblend_ros.mission import upkeep
from frameblend_ros.mission.erasing import erase, frames_to_forget
from frameblend_ros.mission.timeline import Timeline
from frameblend_ros.records import Erasure, Question, Status
from frameblend_ros.store import shelf
from frameblend_ros.store.journal import Journal

QUESTION = "Describe it."


@pytest.fixture(autouse=True)
def short_logs(monkeypatch):
    monkeypatch.setattr(shelf, "LOG_RECORDS", 8)


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def records_of(engine, ids, *kinds):
    return [shelf[key] for shelf in engine.journal.all_of(*kinds) for key in ids if key in shelf]


@pytest.mark.parametrize("family", ["smolvlm", "qwen"])
@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
def test_a_forgotten_span_is_gone_and_is_a_gap(make_engine, tiny_model, tmp_path, family, memory):
    values = {"mission_dir": tmp_path, "memory": memory, "region_index": tiny_model("owlvit")}
    engine = make_engine(family, seen=131, **values)
    ids = range(121, 127)
    blocks = {engine.mission.timeline[key].block for key in ids}
    secrets = records_of(engine, ids, "pictures", "scenes", "codes", "regions", "frames")
    secrets += records_of(engine, blocks, "embeddings", "keys")
    secrets += records_of(engine, range(999), "snapshots")
    assert all(secret in on_disk(tmp_path) for secret in secrets[:6])
    assert engine.forget(241, 253) == 6
    left = on_disk(tmp_path)
    assert not any(secret in left for secret in secrets)
    for asked in (engine, make_engine(family, read_only=True, **values)):
        answer = asked.ask(Question("What do you see?", since=238))
        [(start, end)] = answer.coverage.gaps  # a compressing memory loses whole pairs
        assert 238 <= start <= 240 and 254 <= end <= 256 and answer.evidence
        assert not {seen.id for seen in answer.evidence} & set(ids)
        assert asked.ask(Question(QUESTION, 241, 253)).status == Status.NO_FRAMES
        with pytest.raises(UserError, match="no frame"):
            asked.picture(123)


def test_the_spill_file_is_erased_too(make_engine):
    engine = make_engine(seen=150, host_budget_gib=0.3 / 1024)
    secrets = records_of(engine, range(3), "pictures", "embeddings")
    assert all(secret in engine.journal.spill.read(0, 2**24) for secret in secrets)
    engine.forget(until=5)
    assert not any(secret in engine.journal.spill.read(0, 2**24) for secret in secrets)


def test_forgetting_the_present_reuses_no_id_and_leaves_no_view_of_now(make_engine, tmp_path):
    with make_engine(seen=4, mission_dir=tmp_path) as engine:
        engine.forget(since=3)
        assert engine.stats().seconds == 6
        assert not engine.ask("What do you see now?").evidence
    engine = make_engine(mission_dir=tmp_path)
    engine.observe(frames(1, first=4)[0])
    assert [(e.id, e.t) for e in engine.ask("What do you see now?").evidence] == [(4, 8)]


def test_still_frames_go_with_a_picture_that_was_taken_in_the_span(make_engine):
    engine = make_engine()
    for frame, seed in zip(frames(8), (0, 0, 0, 1, 1, 1, 2, 2), strict=True):
        engine.observe(replace(frame, rgb=picture(seed)))
    assert engine.forget(3, 7) == 4
    assert engine.mission.timeline.times.tolist() == [0, 2, 12, 14]
    with pytest.raises(UserError, match="Two zeros"):
        engine.forget()


def test_the_command_erases_damaged_copies_too(make_engine, tmp_path, capsys):
    with make_engine(seen=4, mission_dir=tmp_path) as engine:
        [secret] = records_of(engine, [3], "pictures")
    log = tmp_path / "pictures/000000.log"
    os.truncate(log, log.stat().st_size - 1)
    assert main(["forget", str(tmp_path), "--since", "5"]) == 0
    assert capsys.readouterr().out == "Forgot 1 frame.\n" and secret[:-1] not in on_disk(tmp_path)


def test_a_kill_at_any_step_of_erasing_leaves_a_mission_that_opens(make_engine, tmp_path):
    with make_engine(seen=20, mission_dir=tmp_path / "whole") as engine:
        secrets = records_of(engine, range(5, 20), "pictures")

    def forget(folder):
        with closing(Journal(folder)) as journal:
            timeline = Timeline(journal)
            assert all(journal.shelf("pictures")[timeline[key].keyframe] for key in range(5))
            erase(timeline, frames_to_forget(timeline, Erasure(since=9)), True)

    for steps in count():
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(steps))
        if not (child := os.fork()):
            left = iter(range(steps))
            for name in ("replace", "unlink"):
                step = getattr(os, name)
                setattr(
                    os,
                    name,
                    lambda *a, f=step, n=left: os._exit(9) if next(n, None) is None else f(*a),
                )
            try:
                forget(folder)
            finally:
                os._exit(0)
        finished = os.waitpid(child, 0)[1] == 0
        forget(folder)
        assert not any(secret in on_disk(folder) for secret in secrets)
        if finished:
            break
    assert steps > 20


def test_old_frames_shed_what_can_be_recomputed_and_still_answer(
    make_engine, tmp_path, monkeypatch
):
    monkeypatch.setattr(upkeep, "FRESH_SECONDS", 40)
    with make_engine(seen=100, mission_dir=tmp_path) as engine:
        assert engine.mission.blocks.saved("embeddings")[0] == 64
    answer = make_engine(mission_dir=tmp_path).ask(Question(QUESTION, until=3))
    assert answer.text and {seen.t for seen in answer.evidence} <= {0, 2}
    paper = make_engine(seen=100, paper=True, mission_dir=tmp_path / "paper")
    assert len(paper.mission.blocks.saved("keys")) == 100


def test_keep_days_deletes_the_oldest_and_earlier_missions_too(make_engine, tmp_path):
    engine = make_engine(seen=10, mission_dir=tmp_path, keep_days=60 / 86400)
    engine.reset()
    for frame in frames(26):
        engine.observe(frame)
    assert make_engine(mission_dir=tmp_path / "earlier/001", read_only=True).stats().frames == 6
    [first] = records_of(engine, [0], "pictures")
    for frame in frames(24, first=26):
        engine.observe(frame)
    assert not list((tmp_path / "earlier").iterdir()) and first not in on_disk(tmp_path)
    assert engine.ask(QUESTION).coverage.start == 38


def test_a_parked_robot_keeps_its_picture_past_keep_days(make_engine, tmp_path):
    engine = make_engine(mission_dir=tmp_path, keep_days=20 / 86400)
    for frame in frames(30):
        engine.observe(replace(frame, rgb=picture(0)))
    engine.close()
    answer = make_engine(mission_dir=tmp_path).ask(QUESTION)
    assert (answer.coverage.start, answer.evidence[0].t, answer.frames) == (38, 58, 11)


def test_the_disk_budget_holds_and_the_files_shrink(make_engine, tmp_path):
    make_engine(seen=60, mission_dir=tmp_path).close()
    budget = 40_000
    assert len(on_disk(tmp_path)) > 4 * budget
    engine = make_engine(mission_dir=tmp_path, disk_budget_gib=budget / 2**30)
    engine.reset()
    for frame in frames(120):
        engine.observe(frame)
        assert len(on_disk(tmp_path)) <= budget
    covered = engine.ask(QUESTION).coverage
    assert not list((tmp_path / "earlier").iterdir())
    assert 0 < covered.start < 220 and (covered.end, covered.gaps) == (238, ())
