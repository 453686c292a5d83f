"""Missions on disk."""

import json
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tiny_models import frames, picture

from frameblend_ros.engine import Engine
from frameblend_ros.errors import UserError
from frameblend_ros.models.smolvlm import SmolVlm
from frameblend_ros.records import Frame, Pose, Question, Status
from frameblend_ros.settings import Settings
from frameblend_ros.store import spill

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
    assert any(tmp_path.glob("snapshots*")) == (memory != "rekv" and seen > 64)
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
    make_engine(seen=66, memory="hermes", mission_dir=tmp_path / "new")
    paths = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert len(paths) > 9 and not any(stat.S_IMODE(path.stat().st_mode) & 0o77 for path in paths)


def test_a_second_writer_is_refused_but_a_reader_is_not(make_engine, tmp_path):
    make_engine(seen=3, mission_dir=tmp_path)
    with pytest.raises(UserError, match="another process is writing"):
        make_engine(mission_dir=tmp_path)
    reader = make_engine(mission_dir=tmp_path, read_only=True)
    assert reader.ask(QUESTION).frames == 3
    with pytest.raises(UserError, match="only for questions"):
        reader.observe(frames(1)[0])


def test_foreign_missions_are_refused_and_left_untouched(make_engine, tmp_path):
    make_engine(seen=2, mission_dir=tmp_path).close()
    database = tmp_path / "mission.db"

    def refused(cause):
        with pytest.raises(UserError, match=cause):
            make_engine(mission_dir=tmp_path)

    for version, cause in ((4, "format, 4, is newer"), (0, "belongs to another program")):
        connection = sqlite3.connect(database)
        connection.execute(f"PRAGMA user_version = {version}")
        connection.close()
        before = database.read_bytes()
        refused(cause)
        assert database.read_bytes() == before


def test_a_full_disk_pauses_the_journal_which_then_catches_up(make_engine, tmp_path, monkeypatch):
    engine = make_engine(seen=3, mission_dir=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(spill, "RESERVED_BYTES", 2**60)
        for frame in frames(4, first=3):
            engine.observe(frame)
        assert "nearly full" in engine.stats().storage_fault
        assert engine.ask(Question(QUESTION, since=-1)).evidence[0].t == 12
        assert make_engine(mission_dir=tmp_path, read_only=True).ask(QUESTION).frames == 3
    engine.observe(frames(1, first=7)[0])
    answer = make_engine(mission_dir=tmp_path, read_only=True).ask(QUESTION)
    assert (answer.frames, answer.coverage.gaps, engine.stats().storage_fault) == (8, (), "")


@pytest.mark.parametrize("deleted", ["", "pictures", "mission.db"])
def test_a_journal_that_is_deleted_is_noticed_and_goes_on(make_engine, tmp_path, deleted):
    folder = tmp_path / "mission"
    engine = make_engine(seen=3, mission_dir=folder)
    (folder / deleted).unlink() if "." in deleted else shutil.rmtree(folder / deleted)
    for frame in frames(3, first=3):
        engine.observe(frame)
    assert "deleted while it was in use" in engine.stats().damage
    for asked in (engine, make_engine(mission_dir=folder, read_only=True)):
        covered = asked.ask(QUESTION).coverage
        assert (covered.start, covered.end) == (0 if "." in deleted else 6, 10)
    with pytest.raises(UserError, match="another process"):
        make_engine(mission_dir=folder)


@pytest.mark.parametrize("changed", ["model", "memory", "scene_index", "region_index"])
def test_a_changed_model_hides_nothing(make_engine, tiny_model, tmp_path, changed):
    values = {"mission_dir": tmp_path / "mission", "region_index": tiny_model("owlvit")}
    make_engine(seen=5, **values).close()
    others = {"model": tiny_model("qwen"), "memory": "hermes"}
    if changed not in others:
        source = tiny_model("siglip" if changed == "scene_index" else "owlvit")
        others[changed] = shutil.copytree(source, tmp_path / "copy")
    engine = make_engine(**values | {changed: others[changed]})
    assert engine.stats().frames_unindexed == (5 if "index" in changed else 0)
    engine.catch_up()
    assert engine.find("box").verdict
    for t in (0, 4, 8):
        assert engine.ask(Question("What do you see?", t, t + 1)).evidence[0].t == t
    assert engine.ask("What do you see?").coverage.gaps == ()


def test_models_that_are_gone_give_way_to_the_settings(make_engine, tiny_model, tmp_path):
    folder = tmp_path / "mission"
    detector = shutil.copytree(tiny_model("owlvit"), tmp_path / "detector")
    make_engine(seen=2, mission_dir=folder, region_index=detector).close()
    with make_engine(mission_dir=folder, region_index="auto") as engine:
        assert engine.settings.region_index == str(detector)
    shutil.rmtree(detector)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SmolVlm, "preset", SmolVlm.preset._replace(region_index=tiny_model("owlvit")))
        assert make_engine(mission_dir=folder, region_index="auto").find("box").verdict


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
        assert observed <= saved <= observed + 1
        assert status == (Status.OK if saved else Status.NO_FRAMES)
