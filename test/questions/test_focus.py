"""How a question's wording and the scene index narrow a mission."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from frameblend_ros.questions.focus import focus_on
from frameblend_ros.questions.wording import Scope, read_wording
from frameblend_ros.settings import Settings
from frameblend_ros.store.rows import Rows

SCOPES = {
    Scope.PRESENT: [
        *("Is the door open now?", "What's this?", "WHERE ARE WE", "What do you see?"),
        *("Who is in front of the robot?", "What\u2019s that?", "What did he pick up just now?"),
    ],
    Scope.UNSTATED: [
        "What colour is the forklift?",
        "Où est la clé ?",
        "Is there snow?",
        "Summarise what the forklift does",
    ],
    Scope.PAST: [
        "Was it here?",
        "What animal did you see?",
        "Have you seen this before?",
        "What is in this video?",
        "Who left this morning?",
    ],
    Scope.FIRST: ["When did you first see the ladder?"],
    Scope.LAST: ["Where did you last see my keys?", "Where did you see the cart last?"],
    Scope.WHOLE: [
        "What have you seen so far?",
        "Summarise the patrol.",
        "What objects did you see?",
    ],
}


@pytest.mark.parametrize(
    "question, scope", [(text, scope) for scope, texts in SCOPES.items() for text in texts]
)
def test_time_words_set_the_scope(question, scope):
    assert read_wording(question).scope is scope


@pytest.mark.parametrize(
    "question, sought, yes_or_no",
    [
        ("Did you see a forklift anywhere today?", "a forklift", True),
        ("Is there a person in front of you?", "a person", True),
        ("Was the door open?", "", True),
        ("Did you see the man take the bottle?", "", True),
        ("Did you see a cat or a dog?", "", False),
        ("Did you see where he went?", "", False),
        ("Was there a spill? Describe it.", "", False),
        ("Can you describe the room?", "", False),
    ],
)
def test_only_plain_yes_or_no_questions_are_reworded(question, sought, yes_or_no):
    wording = read_wording(question)
    assert (wording.sought, bool(wording.prompt)) == (sought, yes_or_no)


@pytest.mark.parametrize(
    "question, sought",
    [
        ("When did you last see a red car?", "a red car"),
        ("where did you see a ladder last", "a ladder"),
        ("When was the last time you saw a dog today?", "a dog"),
        ("Can you tell me where you first saw an exit?", "an exit"),
        ("How long ago did we pass some pallets?", "some pallets"),
        ("When did the man take the bottle?", ""),
        ("What time did the door open?", ""),
        ("Where did you see it?", ""),
        ("What time did the clock show?", None),
        ("What time was on the screen?", None),
        ("When does the shop open?", None),
        ("When you saw the cat, was it asleep?", None),
        ("When did he leave and what did he wear?", None),
        ("Where was the cup?", None),
    ],
)
def test_times_and_places_of_sightings_are_left_to_the_evidence(question, sought):
    wording = read_wording(question)
    assert (wording.sought if wording.from_evidence else None) == sought


class Topics:
    """An index whose texts are the axes of its space, named by their last letter."""

    def text_vector(self, text):
        return torch.eye(64)["abcd".index(text.rstrip("?")[-1])]

    def match(self, cosines):
        return 10 * cosines


def focused(question, views):
    """`views` spells each picture's topic. A capital repeats the picture before it exactly."""
    torch.manual_seed(0)
    scenes = Rows((64,))
    vector = None
    for number, view in enumerate(views):
        if view.islower():
            vector = normalize(Topics().text_vector(view) + 0.03 * torch.randn(64), dim=0)
        scenes.add([number], vector[None])
    settings = Settings(retrieve_frames=3, recent_frames=0, match_margin=2)
    pictures = np.arange(len(views))
    focus = focus_on(question, read_wording(question), pictures, scenes, Topics(), settings)
    return focus.keyframes.tolist()


def test_weak_matches_and_duplicates_are_left_out():
    assert focused("Where was b?", "aabbBBBccbdd") in ([2, i, 9] for i in range(3, 7))


def test_the_present_is_answered_from_the_newest_picture():
    assert focused("What do you see now of a?", "aabbcc") == [5]
    assert focused("What colour is a?", "aabbaa") == [5]
    assert focused("What colour is a?", "aabbcc") == [0, 1]


def test_first_and_last_take_the_ends_of_the_matches():
    assert focused("Where did you first see b?", "aabbccbbdd") == [2]
    assert focused("Where did you last see b?", "aabbccbbdd") == [7]


def test_a_summary_shows_short_scenes_beside_a_long_one():
    views = "a" * 100 + "bb" + "a" * 100 + "cc" + "a" * 100
    assert {views[picture] for picture in focused("What have you seen?", views)} == set("abc")
