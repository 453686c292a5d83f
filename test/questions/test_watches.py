"""Alerts, several cameras and named places, with the published models."""

import numpy as np
import pytest
import skimage.data

from frameblend_ros.engine import Engine
from frameblend_ros.records import Frame, Pose, Question, Verdict
from frameblend_ros.settings import Settings

pytestmark = pytest.mark.real_model
PHOTOS = {"p": skimage.data.astronaut(), "r": skimage.data.rocket(), "c": skimage.data.chelsea()}
PHOTOS["-"] = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("watches")
    (folder / "places.yaml").write_text("bay 1: [[-1, -1], [1.5, 1]]\nbay 2: [[1.5, -1], [9, 1]]")
    values = {"mission_dir": folder / "mission", "places": folder / "places.yaml"}
    with Engine(Settings(device="cpu", watch="person, ladder", **values)) as engine:
        yield engine


@pytest.fixture
def engine(models):
    models.reset()
    return models


def show(engine, story, start=0, camera="front"):
    """A letter a second. Most are glances, which cost less."""
    alerts = []
    for t, letter in enumerate(story, start):
        pose = Pose(t, 0, 0, frame_id="map")
        alerts += engine.observe(Frame(PHOTOS[letter], t, 0, pose, 0, camera, glance=bool(t % 4)))
    return [(a.thing, a.event.name, a.sighting.start, a.sighting.end) for a in alerts]


def test_one_alert_as_a_thing_comes_and_one_as_it_goes(engine):
    expected = [("person", "APPEARED", 1, 1), ("person", "GONE", 1, 4)]
    assert show(engine, "rpprprrrr") == expected
    assert [(s.start, s.end) for s in engine.find("person").sightings] == [(1, 4)]
    assert [alert.event.name for alert in engine.past_alerts()] == ["APPEARED", "GONE"]


def test_neither_darkness_nor_another_camera_nor_a_restart_ends_a_sighting(engine):
    assert len(show(engine, "p----")) == 1
    assert show(engine, "rrrr", 5, "rear") == []
    engine._begin()  # as a restart does, with the models still loaded
    assert show(engine, "pp") == []
    assert [alert[:3] for alert in show(engine, "rrr", 2)] == [("person", "GONE", 0)]


def test_each_camera_keeps_its_own_things_and_a_dead_one_is_named(engine):
    for t in range(0, 12, 4):
        show(engine, "c", t, "/front/image")
        show(engine, "p" * (t == 0), t, "/rear/image")
    assert engine.stats().still_frames == 2
    assert engine.ask("Where is the cat?").evidence[0].camera == "/front/image"
    assert engine.ask("Did the rear camera see a person?").evidence[0].camera == "/rear/image"
    assert engine.ask("Did the front camera see a person?").verdict == Verdict.NOT_SEEN
    assert engine.ask("Is anyone on the rear camera?").verdict == Verdict.UNSURE
    answer = engine.ask(Question("Is anyone there?", dead_cameras=("/side/image",)))
    assert answer.verdict == Verdict.NOT_SEEN and "/rear/image or /side/image" in answer.text


def test_a_place_is_searched_alone_and_named(engine):
    show(engine, "rrpp")
    assert engine.ask("Was anyone in bay 1?").verdict == Verdict.NOT_SEEN
    assert engine.ask("Was anyone in bay 2?").text.startswith("Yes, I saw someone in bay 2")
    assert engine.ask("Was anyone in bay 5?").verdict == Verdict.UNSURE
