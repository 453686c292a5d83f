"""mission_format_N.db was saved by the release that wrote that format. Never regenerate one."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from tiny_models import frames

from frameblend_ros.errors import UserError
from frameblend_ros.records import Question
from frameblend_ros.store import journal, spill
from frameblend_ros.store.marker import FORMAT_VERSION, read_marker


@pytest.fixture(params=[1, 2])
def saved(request, tiny_values, tiny_model, tmp_path):
    original = Path(__file__).parent / f"mission_format_{request.param}.db"
    path = shutil.copy(original, tmp_path / "mission.db")
    models = tiny_values | {"region_index": tiny_model("owlvit")}
    with closing(sqlite3.connect(path)) as database, database:
        for name in ("model", "scene_index", "region_index"):  # they are in a new folder each run
            database.execute("UPDATE identity SET value = ? WHERE name = ?", (models[name], name))
    return path


def assert_whole(engine):
    for frame in frames(4):
        (seen,) = engine.ask(Question("Describe it.", frame.t, frame.t + 1)).evidence
        assert (seen.t, seen.stamp_ns, seen.pose) == (frame.t, frame.stamp_ns, frame.pose)
    assert engine.mission.blocks.saved("embeddings").tolist()[:4] == [0, 1, 2, 3]
    assert not engine.stats().damage


def test_asking_leaves_it_untouched(make_engine, tiny_model, saved):
    before = saved.read_bytes()
    values = {"mission_dir": saved.parent, "region_index": tiny_model("owlvit")}
    with make_engine(read_only=True, **values) as engine:
        assert_whole(engine)
        assert engine.stats().frames_unindexed == {1: 4, 2: 0}[read_marker(saved.parent)[0]]
        finding = engine.find("box")
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
    with make_engine(**values) as engine:
        assert finding.verdict and engine.find("box") == finding
    assert make_engine(**values).stats().frames_unindexed == 0


def test_recording_upgrades_it_and_goes_on(make_engine, saved):
    with make_engine(mission_dir=saved.parent) as engine:
        engine.observe(frames(1, first=4)[0])
    engine = make_engine(mission_dir=saved.parent, read_only=True)
    assert_whole(engine)
    assert (read_marker(saved.parent)[0], engine.stats().frames) == (FORMAT_VERSION, 5)


def test_an_upgrade_that_is_killed_loses_nothing(make_engine, saved, monkeypatch):
    def kill(*_):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal, "write_marker", kill)
        make_engine(mission_dir=saved.parent)
    assert saved.read_bytes() == before and (saved.parent / "pictures").exists()
    assert_whole(make_engine(mission_dir=saved.parent, read_only=True))
    assert_whole(make_engine(mission_dir=saved.parent))


def test_with_no_room_to_upgrade_it_is_still_used(make_engine, saved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(spill, "RESERVED_BYTES", 2**60)
        engine = make_engine(mission_dir=saved.parent)
        assert_whole(engine)
        with pytest.raises(UserError, match="must first be upgraded"):
            engine.forget(1, 3)
    engine.observe(frames(1, first=4)[0])
    assert make_engine(mission_dir=saved.parent, read_only=True).stats().frames == 5


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_one_opens_and_its_original_is_kept(make_engine, saved, seed):
    data = bytearray(saved.read_bytes())
    start = 4096 * random.Random(seed).randrange(1, len(data) // 4096)
    data[start : start + 4096 if seed % 2 else None] = bytes(4096 * (seed % 2))
    saved.write_bytes(data)
    engine = make_engine(mission_dir=saved.parent)
    engine.observe(frames(1, first=4)[0])
    assert engine.ask("Describe it.").evidence
    if (saved.parent / "damaged").exists() or engine.stats().frames < 5:
        assert (saved.parent / "damaged/mission.db").read_bytes() == data
