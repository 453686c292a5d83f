"""SmolVLM2-256M's published weights."""

import re
from dataclasses import replace

import pytest
import skimage.data
import torch
from oracles import first_logits, relative_error, transformers_logits

from frameblend_ros.engine import Engine
from frameblend_ros.models.registry import SMALLEST_MODEL
from frameblend_ros.records import Frame, Question
from frameblend_ros.settings import Settings

pytestmark = [pytest.mark.real_model, pytest.mark.usefixtures("inference")]
SETTINGS = Settings(model=SMALLEST_MODEL, device="cpu", max_tokens=24)
QUESTION = "What animal was in the video?"
UNLIMITED = {"scene_index": "none", "prefill_window": 8192, "recompute_budget": 8000}


def clip():
    photos = (skimage.data.coffee(), skimage.data.chelsea(), skimage.data.rocket())
    return [Frame(photo, 2.0 * i) for i, photo in enumerate(photos)]


@pytest.fixture(scope="module")
def expected_logits():
    with Engine(SETTINGS.updated({**UNLIMITED, "dtype": "float32"})) as engine, torch.no_grad():
        return transformers_logits(engine, clip(), QUESTION)


@pytest.mark.parametrize(
    "dtype, recompute, bound",
    [("float32", "none", 1e-4), ("float32", "qts", 1e-4), ("auto", "qts", 0.2)],
)
def test_logits_match_transformers(expected_logits, dtype, recompute, bound):
    with Engine(SETTINGS.updated({**UNLIMITED, "dtype": dtype, "recompute": recompute})) as engine:
        for frame in clip():
            engine.observe(frame)
        logits = first_logits(engine, QUESTION)
    assert relative_error(logits, expected_logits) < bound
    divergence = expected_logits.softmax(0) @ (
        expected_logits.log_softmax(0) - logits.log_softmax(0)
    )
    assert divergence < bound


@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
def test_every_memory_and_rule_answers_a_plain_question(memory):
    with Engine(SETTINGS.updated({"memory": memory})) as engine:
        for frame in clip():
            engine.observe(frame)
        for rule in ("qts", "cacheblend", "none"):
            engine.mission.settings = replace(engine.settings, recompute=rule)
            answer = engine.ask(QUESTION)
            assert re.search(r"\bcat\b", answer.text.lower()), (rule, answer.text)
            assert answer.evidence[0].t == 2
        summary = engine.ask(Question("What have you seen?", max_tokens=128))
        assert re.search(r"(?s)(coffee|espresso|cup).*\bcat.*(rocket|launch)", summary.text), (
            summary.text
        )
        assert engine.ask("Was the cup on a saucer?").text.startswith("Yes")
        assert engine.ask("Was the cat blue?").text.startswith("No")
        assert not engine.memory.backbone.stop_ids & set(
            engine.memory.backbone.text_ids("<end_of_utterance>")
        )
