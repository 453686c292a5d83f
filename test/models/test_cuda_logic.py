"""The parts of the CUDA path, and of the benchmark, that a CPU can check."""

import json
from itertools import pairwise

import pytest
import torch
from oracles import first_logits, relative_error
from tiny_models import FAMILIES, frames

from frameblend_ros.bench import measures
from frameblend_ros.bench.shapes import LLAVA_7B, load_random
from frameblend_ros.cli.main import main
from frameblend_ros.engine.warm_up import warm_up
from frameblend_ros.models import attention
from frameblend_ros.models.attention import Attention, FlashAttention
from frameblend_ros.models.runtime import Runtime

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
    warm_up(warmed.memory, warmed.indexes)
    warmed.reset()
    for frame in frames(5):
        cold.observe(frame)
        warmed.observe(frame)
    assert first_logits(warmed, QUESTION).equal(first_logits(cold, QUESTION))


def test_the_flash_operator_takes_our_arguments():
    queries = torch.empty(196, 28, 128, device="meta", dtype=torch.bfloat16)
    cache = queries.new_empty(800, 2, 4, 128)
    bounds = queries.new_empty(2, dtype=torch.int32)
    values, log_weights = FlashAttention().part(queries, cache, bounds, window=196)
    assert values.shape == queries.shape and log_weights.shape[-2] == 28


def flash_by_definition(q, k, v, runs, edges, longest, _slots, _dropout, causal, _debug, **sides):
    """What the CUDA-only operator computes. Its masks line the last query up with the last key."""
    values = []
    logs = []
    for (first, last), (start, end) in zip(pairwise(runs), pairwise(edges), strict=True):
        assert last - first == longest
        keys, kept = (x[start:end].repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
        scores = torch.einsum("qhd,khd->hqk", q[first:last], keys) / q.shape[2] ** 0.5
        behind = torch.arange(end - longest, end)[:, None] - torch.arange(start, end)
        hidden = (behind < 0) | (behind > sides.get("window_size_left", end))
        scores = scores.masked_fill(hidden & causal, -torch.inf)
        values.append(torch.einsum("hqk,khd->qhd", scores.softmax(-1), kept))
        logs.append(scores.logsumexp(-1))
    return torch.cat(values), torch.cat(logs, 1)


@pytest.mark.parametrize("tokens, end", [(1, 4100), (32, 4100), (32, 61), (200, 900)])
def test_split_and_windowed_flash_calls_equal_plain_attention(monkeypatch, tokens, end):
    monkeypatch.setattr(attention, "_flash_operator", flash_by_definition)
    torch.manual_seed(0)
    given = torch.randn(tokens, 4, 8), torch.randn(4200, 2, 2, 8), torch.tensor([3, end]).int()
    flash = FlashAttention()
    plain = Attention()
    torch.testing.assert_close(flash.causal(*given), plain.causal(*given))
    for window in (None, 20):
        torch.testing.assert_close(flash.part(*given, window), plain.part(*given, window))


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
    assert (
        main(
            [
                "bench",
                *tiny_flags,
                "--model",
                tiny_model(family),
                "--region-index",
                tiny_model("owlvit"),
                "--out",
                str(out),
            ]
        )
        == 0
    )
    rows = json.loads(out.read_text())["rows"]
    printed = capsys.readouterr().out
    assert all(row["measure"] in printed and row["ours"] > 0 for row in rows)
    assert sum(row["ratio"] is not None for row in rows) == 6
