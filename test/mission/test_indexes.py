"""Regions and glances, on tiny models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_models import frames

from frameblend_ros.camera.feed import Feed, Shot
from frameblend_ros.questions.looking import distinct_views
from frameblend_ros.records import Status
from frameblend_ros.settings import Settings


@pytest.fixture
def looking(make_engine, tiny_model):
    return lambda **values: make_engine(region_index=tiny_model("owlvit"), **values)


@pytest.mark.parametrize("saved", [False, True], ids=["temporary file", "journal"])
def test_regions_keep_to_the_budget_and_are_still_searched(looking, tmp_path, saved):
    roomy = looking(seen=150)
    tight = looking(seen=150, host_budget_gib=0.5 / 1024, mission_dir=tmp_path if saved else "")
    assert tight.stats().host_bytes <= tight.stats().host_budget_bytes
    assert tight.mission.indexes.regions.nbytes < roomy.mission.indexes.regions.nbytes
    assert tight.find("box") == roomy.find("box") and tight.find("box").status == Status.OK


def test_a_saved_mission_finds_what_it_did(looking, tmp_path):
    with looking(seen=9, mission_dir=tmp_path) as engine:
        expected = engine.find("box")
    assert looking(mission_dir=tmp_path, read_only=True).find("box") == expected


def test_a_glance_is_indexed_only_if_the_view_changed_and_is_never_prefilled(looking):
    engine = looking(seen=2)
    old, new = frames(2, first=1)
    for frame in (replace(old, t=2.5, glance=True), replace(new, t=3, glance=True), new):
        engine.observe(frame)
    assert [entry.t for entry in engine.mission.timeline.entries] == [0, 2, 3, 4]
    assert (engine.stats().frames, len(engine.memory.blocks())) == (3, 3)
    assert len(engine.mission.indexes.regions.keys) == 4


@pytest.mark.parametrize(
    "values, glances",
    [
        ({}, [1, 3]),
        ({"index_fps": 2}, [0.5, 1, 1.5, 2.5, 3, 3.5]),
        ({"index_fps": 0}, []),
        ({"scene_index": "none"}, []),
    ],
)
def test_glances_leave_the_sampled_frames_as_they_were(values, glances):
    feed = Feed(Settings(**values), "camera")
    taken = []
    for tick in range(41):
        feed.offer(Shot(10**9 + tick * 10**8, tick * 10**8, lambda: np.zeros((2, 2, 3), np.uint8)))
        taken += feed.release()
    assert [frame.t for frame in taken if not frame.glance] == [0, 2, 4]
    assert [frame.t for frame in taken if frame.glance] == glances


def test_only_new_views_count_as_more_chances_of_a_false_match():
    torch.manual_seed(0)
    views = torch.nn.functional.normalize(torch.randn(3000, 64))
    assert distinct_views(views[:7].repeat(400, 1)) == pytest.approx(7)
    assert distinct_views(views) == pytest.approx(3000)


@pytest.mark.parametrize(
    "request_, cause",
    [
        ((" ?",), "Name a thing"),
        (("a" * 201,), "limit is 200"),
        (("a", 5, 2), "after"),
        (("a", 0, 0, -1), "limit"),
    ],
)
def test_a_bad_lookup_is_refused_by_name(looking, request_, cause):
    finding = looking(seen=1).find(*request_)
    assert finding.status == Status.BAD_REQUEST and cause in finding.message
