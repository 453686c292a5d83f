"""The places file, and poses that outlive their run."""

from dataclasses import replace

import numpy as np
import pytest
from tiny_models import frames

from frameblend_ros.errors import UserError
from frameblend_ros.mission.places import read_places
from frameblend_ros.questions.planner import plan_of
from frameblend_ros.questions.setting import Names, Setting
from frameblend_ros.records import Pose, Question

FILE = """# Named areas
hall: [[-10, -10], [30, 10]]
Küche: [[0, -1], [5, -1], [5, 1], [0, 1]]
101: {center: [10, 0], radius: 1.5}
"""
NAMES = Names(["kitchen", "bay 3", "loading_dock"], ["/front/image_raw", "/rear_cam/image_raw"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "places.yaml").write_text(FILE, encoding, newline=newline)
    places = read_places(str(tmp_path / "places.yaml"))
    assert [place.name for place in places] == ["101", "Küche", "hall"]
    inside = [place.holds(np.array([[11, 0.5], [4, 0], [31, 0]])).tolist() for place in places]
    assert inside == [[True, False, False], [False, True, False], [True, True, False]]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("a: [[0,5, 1], [2, 3]]", "decimal point"),
        ("a: {center: [0, 0], radius: 1,5}", "decimal point"),
        ("a: [[0, 0], [0, 3]]", "'a' must be"),
        ("a: [[0, 0], [1, 1]]\nA: [[2, 2], [3, 3]]", "'a' twice"),
        ("- a", "name: shape"),
        ("a:\n\t- [0, 0]", "line 2"),
    ],
)
def test_an_ambiguous_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "places.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_places(str(tmp_path / "places.yaml"))


@pytest.mark.parametrize(
    "question, thing, setting",
    [
        ("Was anyone in bay 3?", "person", Setting("bay 3")),
        ("Did you see a cart at the loading dock yesterday?", "cart", Setting("loading_dock")),
        ("Was anyone in bay 7?", "person", Setting(unknown_place="bay 7")),
        ("Take me to the kitchen", None, Setting("kitchen", is_the_thing=True)),
        ("Where is the kitchen door?", "kitchen door", Setting()),
        ("Where is the box from the kitchen?", "box", Setting()),
        ("Did the back camera see a dog?", "dog", Setting(camera="/rear_cam/image_raw")),
        ("Is anyone on the front camera?", "person", Setting(camera="/front/image_raw")),
        ("Did you see a security camera?", "security camera", Setting()),
    ],
)
def test_a_question_may_name_a_place_or_a_camera(question, thing, setting):
    plan = plan_of(question, names=NAMES)
    assert (plan.thing and plan.thing.name, plan.setting) == (thing, setting)


def test_a_place_narrows_the_search_and_is_a_destination(make_engine, tmp_path):
    (tmp_path / "places.yaml").write_text(FILE, "utf-8")
    engine = make_engine(seen=10, places=tmp_path / "places.yaml")
    evidence = engine.ask("What did you see in the kuche?").evidence
    assert evidence and {(seen.place, seen.t < 5) for seen in evidence} == {("Küche", True)}
    assert engine.ask("Take me to 101").evidence[0].pose.x == 10


def test_odometry_from_an_earlier_run_is_no_goal_and_frames_are_not_mixed(make_engine, tmp_path):
    def show(engine, first, *names):
        for frame, name in zip(frames(len(names), first), names, strict=True):
            engine.observe(replace(frame, pose=Pose(frame.t, 0, 0, frame_id=name)))

    with make_engine(mission_dir=tmp_path) as engine:
        show(engine, 0, "odom", "map")
        assert engine.ask(Question("Describe it.", until=1)).evidence[0].pose.frame_id == "odom"
    engine = make_engine(mission_dir=tmp_path)
    show(engine, 2, "odom")
    assert engine.ask(Question("Describe it.", until=1)).evidence[0].pose is None
    evidence = engine.ask(Question("Describe it.", baseline="recent")).evidence
    assert len(evidence) == 3 and len({e.pose.frame_id for e in evidence if e.pose}) == 1
    assert [(t, pose.frame_id) for t, pose in engine.mission.ground.route(9)] == [(2, "map")]
