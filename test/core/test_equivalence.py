"""With nothing windowed or evicted, the engine is transformers' own model."""

import pytest
import torch
import transformers
from oracles import first_logits, relative_error, transformers_inputs, transformers_logits
from tiny_models import FAMILIES, frames

from frameblend_ros.models.linear import int8_available

QUESTION = "What colour was the box?"
UNLIMITED = {"prefill_window": 2048, "retrieve_frames": 16, "recompute_budget": 2048}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "values",
    [
        {"recompute": "none"},
        {"recompute": "qts"},
        {"recompute": "qts", "prefill_window": 8},
        {"recompute": "cacheblend", "prefill_window": 8, "cacheblend_ratio": 1},
        {"recompute": "qts", "prefill_window": 8, "memory": "hermes"},
        {"recompute": "none", "prefill_window": 0, "memory": "hermes"},
    ],
    ids=lambda values: "-".join(map(str, values.values())),
)
def test_logits_equal_transformers(make_engine, family, values):
    engine = make_engine(family, seen=7, paper=True, **{**UNLIMITED, **values})
    expected = transformers_logits(engine, frames(7), QUESTION)
    assert relative_error(first_logits(engine, QUESTION), expected) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_livevlm_equals_transformers_while_all_frames_are_protected(make_engine, family):
    engine = make_engine(family, seen=2, paper=True, memory="livevlm", prefill_window=0)
    expected = transformers_logits(engine, frames(2), QUESTION)
    assert relative_error(first_logits(engine, QUESTION), expected) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_equal_generate(make_engine, family):
    engine = make_engine(family, seen=6, paper=True, **UNLIMITED)
    model, inputs = transformers_inputs(engine, frames(6), QUESTION)
    backbone, deltas = engine.memory.backbone, []
    ids = model.generate(**inputs, max_new_tokens=8, eos_token_id=list(backbone.stop_ids))
    expected = backbone.tokenizer.decode(ids[0, inputs["input_ids"].shape[1] :].tolist())
    answer = engine.ask(QUESTION, deltas.append)
    assert answer.text == "".join(deltas) == expected.rstrip("\ufffd").strip() != ""


@pytest.mark.parametrize("dtype, bound", [("int8", 0.15), ("bfloat16", 0.1), ("float16", 0.02)])
def test_reduced_precision_stays_close(make_engine, dtype, bound):
    if dtype == "int8" and not int8_available():
        pytest.skip("int8 needs an x86-64 CPU")
    engine = make_engine(seen=4, paper=True, dtype=dtype, **UNLIMITED)
    expected = transformers_logits(engine, frames(4), QUESTION)
    assert 0 < relative_error(first_logits(engine, QUESTION), expected) < bound


def test_scene_index_equals_transformers(make_engine):
    engine = make_engine()
    index, name = engine.index, engine.settings.scene_index
    picture = torch.from_numpy(frames(1)[0].rgb).permute(2, 0, 1)
    ids = index.tokenizer("a box", padding="max_length", max_length=16, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name)
    expected = model(input_ids=ids.input_ids, pixel_values=index.preprocess(picture)[None])
    assert relative_error(index.picture_vector(picture), expected.image_embeds[0]) < 1e-4
    assert relative_error(index.text_vector("A box"), expected.text_embeds[0]) < 1e-4
