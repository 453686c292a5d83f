"""How the scene index narrows a mission."""

from types import SimpleNamespace

import numpy as np
import torch
from torch.nn.functional import normalize

from frameblend_ros.questions.focus import best_matches, varied

SETTINGS = SimpleNamespace(retrieve_frames=3, recent_frames=0, match_margin=2)
TOPICS = dict(zip("abcd", torch.eye(64), strict=False))


def scenes_of(views):
    """`views` spells each keyframe's topic. A capital repeats the one before it exactly."""
    torch.manual_seed(0)
    vectors = []
    for view in views:
        if view.islower():
            vector = normalize(TOPICS[view] + 0.03 * torch.randn(64), dim=0)
        vectors.append(vector)
    return SimpleNamespace(scenes=lambda keyframes: torch.stack(vectors)[keyframes])


def focused(topic, views, timeless=False):
    scenes = scenes_of(views)
    keyframes = np.arange(len(views))
    matches = 10 * scenes.scenes(keyframes) @ TOPICS[topic]
    return best_matches(keyframes, matches, scenes, SETTINGS, timeless).keyframes.tolist()


def test_weak_matches_and_duplicates_are_left_out():
    assert focused("b", "aabbBBBccbdd") in ([2, i, 9] for i in range(3, 7))


def test_a_question_with_no_tense_takes_the_newest_view_if_that_fits():
    assert focused("a", "aabbaa", timeless=True) == [5]
    assert focused("a", "aabbcc", timeless=True) == [0, 1]


def test_an_outline_shows_short_scenes_beside_a_long_one():
    views = "a" * 100 + "bb" + "a" * 100 + "cc" + "a" * 100
    chosen = varied(np.arange(len(views)), scenes_of(views), 6).keyframes
    assert sorted(views[keyframe] for keyframe in chosen) == ["a", "b", "c"]
