"""The CUDA path, with its graphs, fused kernels and pinned memory, against the CPU's."""

import itertools

import pytest
import torch
from oracles import first_logits, relative_error
from tiny_models import FAMILIES, frames

from frameblend_ros.models.attention import Attention, FlashAttention
from frameblend_ros.records import Status
from frameblend_ros.store.slabs import Slabs

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"),
]
QUESTION = "What colour was the box?"


@pytest.mark.parametrize("tokens, window", [(1, None), (30, None), (196, 50), (196, 700)])
def test_flash_attention_equals_the_portable_one(tokens, window):
    torch.manual_seed(0)
    queries = torch.randn(tokens, 28, 128, device="cuda").bfloat16()
    cache = torch.randn(4000, 2, 4, 128, device="cuda").bfloat16()
    cache[:100] = cache[3001:] = torch.nan  # nothing outside the bounds may be read
    bounds = torch.tensor([100, 3001], dtype=torch.int32, device="cuda")
    flash = FlashAttention()
    plain = Attention()
    exact = (queries.float(), cache.float(), bounds)
    actual = (flash.causal(queries, cache, bounds), *flash.part(queries, cache, bounds, window))
    expected = (plain.causal(*exact), *plain.part(*exact, window))
    for ours, theirs in list(zip(actual, expected, strict=True))[: 1 if tokens == 1 else 3]:
        assert relative_error(ours.float(), theirs) < 0.01


def test_long_recomputation_equals_the_portable_one():
    torch.manual_seed(0)
    queries = torch.randn(4100, 28, 128, device="cuda").bfloat16()
    cache = torch.randn(4113, 2, 4, 128, device="cuda").bfloat16()
    expected = Attention().causal_over_all(queries.float(), cache.float())
    assert relative_error(FlashAttention().causal_over_all(queries, cache).float(), expected) < 0.01


def test_layers_retrieve_what_they_do_on_the_cpu(make_engine):
    values = {"seen": 12, "paper": True, "retrieve_frames": 4, "recompute": "none"}
    on_cpu = make_engine("llava", **values)
    on_gpu = make_engine("llava", device="cuda", dtype="float16", **values)
    for question in (QUESTION, "Who?", QUESTION * 9):
        assert relative_error(first_logits(on_gpu, question), first_logits(on_cpu, question)) < 0.02


@pytest.mark.parametrize(
    "family, memory, recompute, dtype, bound",
    [
        *((family, "rekv", "qts", "float16", 0.02) for family in FAMILIES),
        ("llava", "rekv", "none", "float16", 0.02),
        ("llava", "rekv", "qts", "bfloat16", 0.12),
        ("llava", "hermes", "qts", "float16", 0.02),
        ("llava", "rekv", "cacheblend", "float32", 0.005),
    ],
)
@pytest.mark.parametrize("fast", [True, False])
def test_logits_match_the_cpu(make_engine, family, memory, recompute, dtype, bound, fast):
    values = {"seen": 11, "paper": True, "memory": memory, "recompute": recompute}
    values |= {"recompute_budget": 2048, "retrieve_frames": 12}
    on_cpu = make_engine(family, **values)
    on_gpu = make_engine(family, device="cuda", dtype=dtype, fast_cuda=fast, **values)
    for question in (QUESTION, "Did you see it? " * 30):
        assert (
            relative_error(first_logits(on_gpu, question), first_logits(on_cpu, question)) < bound
        )
    for engine in (on_cpu, on_gpu):
        engine.ask(QUESTION + " ")  # its last step goes through the decoding graph
        engine.memory.context.text_length = 0
    ids = list(range(20, 40))
    steps = [
        torch.stack(
            [
                engine.memory.context.extend(engine.memory.backbone.decoder.embed([i]))
                .float()
                .cpu()
                for i in ids
            ]
        )
        for engine in (on_gpu, on_cpu)
    ]
    assert relative_error(*steps) < bound


@pytest.mark.parametrize(
    "family, memory",
    [*itertools.product(["llava"], ["rekv", "livevlm", "hermes"]), ("qwen", "livevlm")],
)
def test_a_long_mission_answers_and_resumes(make_engine, tmp_path, family, memory):
    values = {"memory": memory, "device": "cuda", "dtype": "auto", "mission_dir": str(tmp_path)}
    values |= {"cache_budget": 1000, "host_budget_gib": 0.002, "focus_context": False}
    engine = make_engine(family, seen=200, **values)
    answer = engine.ask(QUESTION)
    assert answer.status == Status.OK and answer.evidence
    assert engine.ask(QUESTION).text == answer.text
    engine.close()
    resumed = make_engine(family, recompute="cacheblend", **values)
    resumed.observe(frames(1, first=200)[0])
    assert resumed.ask(QUESTION).frames == 201


def test_finding_matches_the_cpu(make_engine, tiny_model):
    values = {"seen": 9, "region_index": tiny_model("owlvit")}
    on_cpu = make_engine("llava", **values).find("box")
    on_gpu = make_engine("llava", device="cuda", dtype="float16", **values).find("box")
    assert on_gpu.status == Status.OK and abs(on_gpu.confidence - on_cpu.confidence) < 0.1


def test_slabs_are_pinned_and_survive_being_freed():
    slabs = Slabs((1024,), torch.float32, 16384, torch.device("cuda", 0))
    for round_ in range(3):
        for key in range(40):
            slabs.put(key, torch.full((1024,), float(key + round_), device="cuda"))
        torch.cuda.synchronize()
        for key in range(40):
            assert slabs[key].is_pinned() and slabs[key].cuda().eq(key + round_).all()
            slabs.drop(key)
