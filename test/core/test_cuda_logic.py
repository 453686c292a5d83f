"""The parts of the CUDA path, and of the benchmark, that a CPU can check."""

import json

import pytest
import torch
from oracles import first_logits, relative_error
from tiny_models import FAMILIES, frames

from frameblend_ros.bench import measures
from frameblend_ros.bench.shapes import LLAVA_7B, load_random
from frameblend_ros.cli.main import main
from frameblend_ros.models.attention import FlashAttention
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.warm_up import warm_up

QUESTION = "What colour was the box?"


def test_text_padded_to_a_graphs_length_gives_the_same_answer(make_engine):
    plain, padded = (make_engine(seen=9, paper=True) for _ in range(2))
    padded.memory.backbone.runtime.fast = True
    for question in (QUESTION, QUESTION * 7, QUESTION * 40):
        assert relative_error(first_logits(padded, question), first_logits(plain, question)) < 1e-4
        assert padded.ask(question).text == plain.ask(question).text


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
def test_warming_up_leaves_no_trace(make_engine, family, memory):
    cold, warmed = (make_engine(family, memory=memory) for _ in range(2))
    warm_up(warmed.memory, warmed.index)
    warmed.reset()
    for frame in frames(5):
        cold.observe(frame)
        warmed.observe(frame)
    assert first_logits(warmed, QUESTION).equal(first_logits(cold, QUESTION))


def test_the_flash_operator_takes_our_arguments():
    queries = torch.empty(196, 28, 128, device="meta", dtype=torch.bfloat16)
    cache, bounds = queries.new_empty(800, 2, 4, 128), queries.new_empty(2, dtype=torch.int32)
    values, log_weights = FlashAttention().part(queries, cache, bounds, window=196)
    assert values.shape == queries.shape and log_weights.shape[-2] == 28


def test_random_weights_have_the_published_size():
    runtime = Runtime("cpu", "bfloat16")
    runtime.device = torch.device("meta")
    model = load_random(LLAVA_7B, (), runtime).model
    assert round(model.num_parameters() / 1e9, 2) == 8.03


@pytest.mark.filterwarnings("ignore:`past_key_values` is deprecated")
@pytest.mark.parametrize("family", ["smolvlm", "llava"])
def test_bench_prints_and_saves_both_sides(
    tiny_flags, tiny_model, tmp_path, capsys, monkeypatch, family
):
    monkeypatch.setattr(measures, "HOUR", 200)
    out = tmp_path / "bench.json"
    assert main(["bench", *tiny_flags, "--model", tiny_model(family), "--out", str(out)]) == 0
    rows, printed = json.loads(out.read_text())["rows"], capsys.readouterr().out
    assert all(row["measure"] in printed and row["ours"] > 0 for row in rows)
    assert sum(row["ratio"] is not None for row in rows) == 6
