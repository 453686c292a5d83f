"""Regions and glances, on tiny models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_models import frames

from frameblend_ros.camera.rig import Rig
from frameblend_ros.camera.shot import Shot
from frameblend_ros.models import region_codes
from frameblend_ros.questions import proposals
from frameblend_ros.questions.looking import distinct_views
from frameblend_ros.questions.proposals import directions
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
    assert tight.journal.nbytes < roomy.journal.nbytes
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
    assert engine.mission.timeline.times.tolist() == [0, 2, 3, 4]
    assert (engine.stats().frames, engine.memory.index.count) == (3, 3)
    assert len(engine.journal.shelf("regions").ids) == 4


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
    feed = Rig(Settings(**values), ["camera"])
    taken = []
    for tick in range(41):
        feed.offer(
            "camera",
            Shot(10**9 + tick * 10**8, tick * 10**8, lambda: np.zeros((2, 2, 3), np.uint8)),
        )
        taken += feed.release()
    assert [frame.t for frame in taken if not frame.glance] == [0, 2, 4]
    assert [frame.t for frame in taken if frame.glance] == glances


def test_only_new_views_count_as_more_chances_of_a_false_match():
    torch.manual_seed(0)
    views = torch.nn.functional.normalize(torch.randn(3000, 64))
    assert distinct_views(views[:7].repeat(70, 1), 9000) == pytest.approx(7)
    assert distinct_views(views[:512], 3000) == pytest.approx(3000)


@pytest.mark.parametrize("width", [32, 512])
def test_codes_score_regions_as_their_vectors_would(width):
    random = np.random.default_rng(0)
    vectors = random.normal(0, 12 * width**-0.5, (64, width)).astype(np.float32)
    offsets = random.normal(-5, 1, 64)
    code, rest, whole = region_codes.layouts(64, width)
    stored = region_codes.encode(vectors, offsets, random.random((64, 4)))
    codes, rests = map(np.frombuffer, stored, (code, rest))
    query = region_codes.Query(name := vectors[7] / np.linalg.norm(vectors[7]))
    regions = region_codes.joined(codes, rests, whole)
    errors = (query.logits(regions), query.rough_logits(codes)) - (vectors @ name + offsets)
    assert (errors.std((1, 2)) * width**0.5 < (3.5, 14)).all()
    assert directions(regions)[0, 7].numpy() @ name == pytest.approx(1, abs=0.01)


def test_a_shortlist_finds_what_a_whole_scan_does(looking, monkeypatch):
    engine = looking(seen=200)
    keyframes = engine.mission.timeline.keyframes
    whole = engine.finder.look("box", keyframes)
    monkeypatch.setattr(proposals, "SHORTLIST", 80)
    short = engine.finder.look("box", keyframes)
    assert 80 <= len(short.keyframes) <= 96 and short.best.box == whole.best.box
    assert short.widen() and short.keyframes[short.best.row] == keyframes[whole.best.row]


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
