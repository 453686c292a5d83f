"""Looking, with the published models, on a short mission of photos."""

import os
import time
from dataclasses import replace

import numpy as np
import pytest
import skimage.data

from frameblend_ros.engine import Engine
from frameblend_ros.records import Frame, Pose, Question, Status, Verdict
from frameblend_ros.settings import Settings

pytestmark = pytest.mark.real_model
NOON_NS = 1_800_014_400 * 10**9  # 12:00 UTC
CUP_BOX = np.array([400, 280, 600, 413]) / [640, 480, 640, 480]


def small_cup():
    """A wall, with the cup in a corner."""
    rgb = skimage.data.brick()[:480, :, None].repeat(3, 2)
    rgb = np.concatenate([rgb, rgb[:, :128]], 1)
    rgb[280:413, 400:600] = skimage.data.coffee()[:399:3, ::3]
    return rgb


@pytest.fixture(scope="module")
def engine():
    """The cat is in view at 2 to 8 s, bar a moment, and at 16 s. From 18 to 100 s is a gap."""
    cat = skimage.data.chelsea()
    rocket = skimage.data.rocket()
    pictures = {0: rocket, 2: cat, 4: cat, 5: rocket, 6: cat, 8: cat, 10: rocket, 11: small_cup()}
    pictures |= {12: rocket, 14: rocket, 16: cat, 18: rocket, 100: skimage.data.astronaut()}
    with pytest.MonkeyPatch.context() as patch, Engine(Settings(device="cpu")) as engine:
        patch.setitem(os.environ, "TZ", "UTC-2")  # two hours east
        time.tzset()
        for t, rgb in pictures.items():
            pose = Pose(t / 3, 0, 0, frame_id="map")
            engine.observe(Frame(rgb, t, 0, pose, NOON_NS + t * 10**9, "front", glance=bool(t % 2)))
        yield engine
    time.tzset()


def ask(engine, text, **fields):
    answer = engine.ask(Question(text, **{"until": 18} | fields))
    assert answer.status == Status.OK, answer.message
    return answer


def test_sightings_span_still_frames_and_a_short_occlusion(engine):
    finding = engine.find("cat")
    assert finding.verdict == Verdict.SEEN and finding.confidence > 0.8
    assert [(s.start, s.end) for s in finding.sightings] == [(2, 8), (16, 16)]
    assert [s.start for s in engine.find("cat", limit=1).sightings] == [16]


def test_a_thing_that_only_a_glance_showed_is_boxed_and_described(engine):
    answer = ask(engine, "What is in the cup?")
    best = answer.evidence[0]
    assert (answer.verdict, best.t, best.camera, answer.frames) == (Verdict.SEEN, 11, "front", 11)
    assert (best.box[:2] > CUP_BOX[:2] - 0.02).all() and (best.box[2:] < CUP_BOX[2:] + 0.02).all()
    assert "coffee" in answer.text.lower() or "espresso" in answer.text.lower()


@pytest.mark.parametrize(
    "question",
    [
        "Where is the forklift?",
        "What colour was the umbrella?",
        "Take me to the ladder",
        "Did you see a cat and a ladder?",
        "Did you see a green cup?",
        "Did you see a cat wearing a helmet?",
        "Hast du ein Fahrrad gesehen?",
        "Did you see the cat between 10 and 14 seconds?",
        "Did you see the cup before the cat?",
    ],
)
def test_what_was_not_there_has_no_evidence_and_no_description(engine, question):
    answer = ask(engine, question)
    assert (answer.verdict, answer.evidence) == (Verdict.NOT_SEEN, ())
    assert answer.text.removeprefix("No, ").startswith("I did not see")
    assert answer.confidence < 0.5 and answer.latency.tokens == 0


@pytest.mark.parametrize(
    "question, text, value",
    [
        (
            "Did you see a cat?",
            "Yes, I saw the cat, last at 14:00:16, 1 minute 24 seconds ago.",
            None,
        ),
        ("Did you see a dog or a cup?", "Yes, I saw the cup", None),
        ("When did you first see the cat?", "I first saw the cat at 14:00:02,", None),
        (
            "¿Dónde está el gato?",
            "I saw the cat at 14:00:",
            None,
        ),
        ("How many times did you see the cat?", "I saw the cat 2 times", 2),
        ("How long ago did you see the cat?", "I last saw the cat", 84),
        ("How long was the cat in view?", "I had the cat in view for about 10 seconds", 10),
        ("How many cats did you see?", "I count 1 at once", 1),
        ("How many dogs did you see?", "I did not see any dogs", 0),
    ],
)
def test_times_and_counts_come_from_the_sightings(engine, question, text, value):
    answer = ask(engine, question)
    assert answer.text.startswith(text) and answer.value == value


def test_a_place_is_where_the_robot_stood(engine):
    text = ask(engine, "Where is the cup?").text
    assert text == "I saw the cup at 14:00:11, 1 minute 29 seconds ago, from (3.7, 0) in map."


def test_the_present_is_the_newest_view(engine):
    assert ask(engine, "Is anyone there?", until=0).text == "Yes, I see someone now."
    answer = ask(engine, "Can you see the cat?", until=0)
    assert answer.verdict == Verdict.NOT_SEEN and "last sighting was at 14:00:16" in answer.text
    assert answer.understood == "any sighting of: cat; now"


@pytest.mark.parametrize(
    "question, blind, reason",
    [
        ("Did you see a forklift?", 0, "no view of most of that time"),
        ("Did you see a cat between 30 and 60 seconds?", 0, "no view of that time"),
        ("Did you see a cat yesterday?", 0, "no view of that time"),
        ("Did you see a forklift in the last minute?", 30, "newest view is 30 seconds old"),
        ("Is anyone there?", 30, "newest view is 30 seconds old"),
        ("Did you see the cat after the forklift?", 0, "did not see any forklift to go by"),
    ],
)
def test_time_that_was_not_watched_is_never_an_all_clear(engine, question, blind, reason):
    answer = ask(engine, question, until=0, blind_seconds=blind)
    assert answer.verdict == Verdict.UNSURE
    assert answer.text.startswith("I am not sure") and reason in answer.text


def test_a_stale_camera_leaves_the_watched_past_certain(engine):
    assert ask(engine, "Did you see a forklift?", blind_seconds=30).verdict == Verdict.NOT_SEEN


def test_an_owner_in_view_does_not_vouch_for_its_belongings(engine):
    assert ask(engine, "What colour were the cat's eyes?").verdict == Verdict.SEEN
    assert ask(engine, "What colour was the cat's umbrella?").verdict == Verdict.NOT_SEEN


def test_only_slips_are_respelt(engine):
    assert engine.vocabulary.spelt("red bakcpack") == "red backpack"
    assert engine.vocabulary.spelt("foosball trolleys") == "foosball trolleys"


def test_a_follow_up_is_about_the_subject(engine):
    first = ask(engine, "Did you see a cup?")
    assert ask(engine, "When was that?", subject=first.thing).evidence[0].t == 11


def test_an_outline_is_timed(engine):
    lines = ask(engine, "Anything unusual?").text.splitlines()
    assert lines[0].startswith("I cannot judge") and len(lines) == 3
    assert all(line.startswith("14:00:") for line in lines[1:]) and "cat" in " ".join(lines)


def test_multiple_choice_is_never_refused(engine):
    question = Question(
        "Where is the forklift?", prompt="Where is the forklift?\n(A) here (B) there"
    )
    answer = engine.ask(replace(question, max_tokens=2))
    assert answer.verdict == Verdict.NO_VERDICT and answer.evidence and answer.latency.tokens
