"""mission_format_1.db was saved by the first release. Never regenerate it."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from tiny_models import frames

from frameblend_ros.records import Question
from frameblend_ros.store import schema

KILLED_UPGRADE = """
import os, sqlite3, sys
from frameblend_ros.store import schema
database = sqlite3.connect(sys.argv[1])
database.executescript("PRAGMA journal_mode = WAL; PRAGMA cache_size = 1")
schema.upgrade(database, 1)
os._exit(9)
"""


@pytest.fixture
def saved(tiny_values, tmp_path):
    path = shutil.copy(Path(__file__).parent / "mission_format_1.db", tmp_path / "mission.db")
    with closing(sqlite3.connect(path)) as database, database:
        for name in ("model", "scene_index"):  # the tiny models live in a new folder each run
            database.execute(
                "UPDATE identity SET value = ? WHERE name = ?", (tiny_values[name], name)
            )
    return path


def assert_whole(engine):
    for frame in frames(4):
        question = Question("Describe it.", frame.t, frame.t + 1)
        (seen,) = engine.ask(question).evidence
        assert (seen.t, seen.stamp_ns, seen.pose) == (frame.t, frame.stamp_ns, frame.pose)


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return schema.version_of(database)


def test_asking_leaves_it_untouched(make_engine, saved):
    before = saved.read_bytes()
    with make_engine(mission_dir=saved.parent, read_only=True) as engine:
        assert_whole(engine)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_it_is_searched_from_its_thumbnails(make_engine, tiny_model, saved):
    values = {"mission_dir": saved.parent, "region_index": tiny_model("owlvit")}
    before = saved.read_bytes()
    with make_engine(read_only=True, **values) as engine:
        finding = engine.find("box")
        assert finding.verdict and engine.mission.indexes.regions.keys == {0, 1, 2, 3}
    assert saved.read_bytes() == before
    with make_engine(**values) as engine:
        assert engine.find("box") == finding
    assert make_engine(**values).mission.indexes.regions.keys == {0, 1, 2, 3}


def test_recording_upgrades_it_and_goes_on(make_engine, saved):
    with make_engine(mission_dir=saved.parent) as engine:
        engine.observe(frames(1, first=4)[0])
    engine = make_engine(mission_dir=saved.parent, read_only=True)
    assert_whole(engine)
    assert (version(saved), engine.stats().frames) == (schema.FORMAT_VERSION, 5)


def test_an_upgrade_that_is_killed_loses_nothing(make_engine, saved):
    assert subprocess.run([sys.executable, "-c", KILLED_UPGRADE, saved]).returncode == 9
    assert saved.with_name("mission.db-wal").stat().st_size
    assert_whole(make_engine(mission_dir=saved.parent, read_only=True))
    assert version(saved) == 1
    assert_whole(make_engine(mission_dir=saved.parent))
