"""Missions on disk."""

import json
import random
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from tiny_models import frames, picture

from frameblend_ros.engine import Engine
from frameblend_ros.errors import UserError
from frameblend_ros.records import Frame, Pose, Question, Status
from frameblend_ros.settings import Settings
from frameblend_ros.store import journal

QUESTION = "What colour was the box?"


@pytest.mark.parametrize("family, seen", [("smolvlm", 70), ("qwen", 8)])
@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
def test_a_saved_mission_answers_as_it_did_about_the_frames_that_it_can_recompute(
    make_engine, tmp_path, family, seen, memory
):
    """It comes back without rekv's KVs and the window, so a wider question may differ."""
    values = {"cache_budget": 1000, "max_tokens": 8}
    question = Question(QUESTION, since=2.0 * seen - 18, until=2.0 * seen - 14)
    engine = make_engine(family, seen, memory=memory, mission_dir=tmp_path, **values)
    engine.observe(replace(frames(1, first=seen - 1)[0], t=2.0 * seen))
    expected = engine.ask(question)
    engine.close()
    assert (tmp_path / journal.SNAPSHOT).exists() == (memory != "rekv" and seen > 64)
    auto = Settings(mission_dir=str(tmp_path), device="cpu", dtype="float32", **values)
    with Engine(auto, read_only=True) as reopened:
        answer = reopened.ask(question)
        assert reopened.settings.memory == memory
    assert replace(answer, latency=expected.latency) == expected


@pytest.mark.parametrize("family", ["smolvlm", "qwen"])
def test_a_resumed_mission_goes_on_after_a_reported_gap(make_engine, tmp_path, family):
    make_engine(family, seen=5, mission_dir=tmp_path).close()
    engine = make_engine(family, mission_dir=tmp_path)
    assert engine.ask("What do you see now?").evidence[0].t == 8
    for frame in frames(3, first=30):
        engine.observe(replace(frame, t=frame.t - 60))  # a new process has a new clock
    answer = engine.ask(QUESTION)
    assert (answer.frames, answer.coverage.end, answer.coverage.gaps) == (8, 64, ((8, 60),))


def test_a_reset_keeps_the_old_mission_and_the_new_one_is_resumed(make_engine, tmp_path):
    engine = make_engine(mission_dir=tmp_path)
    for count in (4, 3, 2):
        for frame in frames(count):
            engine.observe(frame)
        if count > 2:
            engine.reset()
            assert engine.ask(QUESTION).status == Status.NO_FRAMES
    engine.close()
    for folder, count in (("earlier/001", 4), ("earlier/002", 3), ("", 2)):
        assert make_engine(mission_dir=tmp_path / folder).ask(QUESTION).frames == count


def test_only_the_owner_can_read_a_mission(make_engine, tmp_path):
    make_engine(seen=66, memory="hermes", mission_dir=tmp_path / "new").journal.flush()
    paths = [tmp_path / "new", *(tmp_path / "new").iterdir()]
    assert len(paths) == 5 and not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in paths)


def test_a_second_writer_is_refused_but_a_reader_is_not(make_engine, tmp_path):
    make_engine(seen=3, mission_dir=tmp_path).journal.flush()
    with pytest.raises(UserError, match="another process is writing"):
        make_engine(mission_dir=tmp_path)
    reader = make_engine(mission_dir=tmp_path, read_only=True)
    assert reader.ask(QUESTION).frames == 3
    with pytest.raises(UserError, match="only for questions"):
        reader.observe(frames(1)[0])


def test_foreign_missions_are_refused_and_left_untouched(make_engine, tmp_path):
    make_engine(seen=2, mission_dir=tmp_path).close()
    database = tmp_path / journal.DATABASE

    def refused(cause, family="smolvlm"):
        with pytest.raises(UserError, match=cause):
            make_engine(family, mission_dir=tmp_path)

    refused("was made with model .*smolvlm", "llava")
    for version, cause in ((3, "format, 3, is newer"), (0, "belongs to another program")):
        connection = sqlite3.connect(database)
        connection.execute(f"PRAGMA user_version = {version}")
        connection.close()
        before = database.read_bytes()
        refused(cause)
        assert database.read_bytes() == before
    database.write_text("a shopping list, long enough to be taken for a header " * 9)
    refused("not a database")


def test_a_full_disk_stops_the_journal_but_not_the_answers(make_engine, tmp_path, monkeypatch):
    engine = make_engine(seen=3, mission_dir=tmp_path)
    engine.journal.flush()
    monkeypatch.setattr(journal, "RESERVED_BYTES", 2**60)
    for frame in frames(4, first=3):
        engine.observe(frame)
    engine.journal.flush()
    assert "nearly full" in engine.stats().storage_fault
    assert engine.ask(Question(QUESTION, since=-1)).evidence[0].t == 12
    engine.close()
    assert make_engine(mission_dir=tmp_path, read_only=True).ask(QUESTION).frames == 3


def test_a_mistyped_model_leaves_nothing_behind(make_engine, tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        make_engine(model="./mistyped", mission_dir=tmp_path / "mission")
    assert not list(tmp_path.iterdir())


def test_numpy_scalars_are_saved_as_numbers(make_engine, tmp_path):
    engine = make_engine(mission_dir=tmp_path)
    for i in range(2):
        pose = Pose(*np.float32([i, 2, 3]), frame_id="map")
        engine.observe(Frame(picture(i), np.float32(2.5 * i), np.int64(7 + i), pose))
    engine.close()
    answer = make_engine(mission_dir=tmp_path).ask(Question(QUESTION, since=1))
    seen = json.loads(json.dumps(answer.to_json()))["evidence"][0]
    assert (seen["t"], answer.evidence[0].stamp_ns, seen["pose"]["x"]) == (2.5, 8, 1)


@pytest.mark.parametrize("family", ["smolvlm", "qwen"])
@pytest.mark.parametrize("memory", ["rekv", "hermes"])
def test_deleted_rows_lose_only_their_frames_and_no_id_moves(make_engine, tmp_path, family, memory):
    make_engine(family, seen=12, memory=memory, mission_dir=tmp_path).close()
    with closing(sqlite3.connect(tmp_path / journal.DATABASE)) as database, database:
        database.execute("DELETE FROM frames WHERE id IN (0, 4, 5, 11)")
        database.execute("DELETE FROM items WHERE kind = 'keyframe' AND id = 8")
    engine = make_engine(family, mission_dir=tmp_path)
    for frame in frames(3, first=12):
        engine.observe(frame)
    entries = engine.mission.timeline.entries
    assert [entry.id for entry in entries] == [1, 2, 3, 6, 7, 8, 9, 10, 12, 13, 14]
    for entry in entries:
        answer = engine.ask(Question(QUESTION, entry.t, entry.t + 1))
        stamps = [] if entry.id == 8 else [frames(1, first=entry.id)[0].stamp_ns]
        assert [seen.stamp_ns for seen in answer.evidence] == stamps
    engine.close()
    assert make_engine(family, mission_dir=tmp_path).mission.timeline.entries == entries


KILLED_WRITERS = """
import json, os, signal, sys, time
import torch
from frameblend_ros.engine import Engine
from frameblend_ros.settings import Settings
from tiny_models import frames

torch.set_num_threads(1)  # a forked child has no thread pool
settings = Settings(**json.loads(sys.argv[1]))
Engine(settings.updated({"mission_dir": ""}))  # pays for the imports once
for delay in json.loads(sys.argv[2]):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        engine = Engine(settings)
        for frame in frames(1000, first=engine.stats().frames):
            engine.observe(frame)
            os.write(writing, b"%d " % engine.stats().frames)
    os.close(writing)
    report = os.read(reading, 4096)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    observed = int((report + os.read(reading, 65536)).split()[-1])
    with Engine(settings, read_only=True) as engine:
        answer = engine.ask("Where was the box?")
    print(json.dumps([observed, answer.frames, answer.status]), flush=True)
"""


@pytest.mark.parametrize("memory, kills", [("rekv", 30), ("livevlm", 10), ("hermes", 10)])
def test_a_mission_survives_kills_at_random_moments(tiny_values, tmp_path, memory, kills):
    values = {**tiny_values, "memory": memory, "cache_budget": 300, "mission_dir": str(tmp_path)}
    delays = [random.Random(seed).uniform(0.02, 0.1) for seed in range(kills)]
    program = f"import sys; sys.path[:0] = {sys.path!r}\n{KILLED_WRITERS}"
    command = [sys.executable, "-c", program, json.dumps(values), json.dumps(delays)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout
    rounds = [json.loads(line) for line in output.splitlines()]
    assert len(rounds) == kills
    for observed, saved, status in rounds:
        assert 0 <= observed + 1 - saved <= journal.MAX_WAITING_WRITES + 1
        assert status == (Status.OK if saved else Status.NO_FRAMES)
