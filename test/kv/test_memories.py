"""Each memory's selection and eviction, against naive references of the published methods."""

import math

import numpy as np
import pytest
import torch
import transformers
from oracles import retrieval_for
from tiny_models import FAMILIES, frames

from frameblend_ros.kv import hermes
from frameblend_ros.kv.livevlm import spread_selection
from frameblend_ros.records import Question, Status

QUESTION = "What colour was the box?"


def retrieve(engine):
    """Return the retrieval, and the mean raw query [KV heads, group, size] of each layer."""
    context = engine.memory.context
    queries = []

    def recording(question, probe=context.probe):
        for layer, query in probe(question):
            queries.append(query)
            yield layer, query

    context.probe = recording
    retrieval = retrieval_for(engine, QUESTION)
    del context.probe
    return retrieval, queries


def until_compression(engine, rounds):
    """Feed frames, and return the (kv, tokens, places) that the last compression started from."""
    memory = engine.memory
    before = []

    def recording(length, compress=memory.compress):
        parts = (memory.kv, memory.tokens, memory.places)
        before.append([part[:, : memory.length].clone() for part in parts])
        compress(length)

    memory.compress = recording
    stream = iter(frames(200))
    while len(before) < rounds:
        engine.observe(next(stream))
    return before[-1]


def best(scores, count):
    return sorted(sorted(range(len(scores)), key=lambda i: -scores[i])[:count])


def test_rekv_retrieves_by_the_dot_product_of_mean_keys_and_queries(make_engine):
    engine = make_engine(seen=20, paper=True, retrieve_frames=5)
    retrieval, queries = retrieve(engine)
    for layer, (ballot, query) in enumerate(zip(retrieval.ballots, queries, strict=True)):
        keys = [engine.memory.store.kvs[frame][layer, :, 0].mean(0) for frame in range(20)]
        scores = [sum(q @ key[g] for g, group in enumerate(query) for q in group) for key in keys]
        assert ballot.ids[:, 0].tolist() == best(scores, 5)
    assert len({tuple(ballot.ids[:, 0].tolist()) for ballot in retrieval.ballots}) > 1


def test_the_retrieval_pass_sees_what_a_plain_prefill_would(make_engine):
    engine = make_engine(seen=3, paper=True, prefill_window=2048)
    _, queries = retrieve(engine)
    backbone = engine.memory.backbone
    memory = engine.memory
    question = backbone.decoder.embed(backbone.text_ids(QUESTION))
    prefix = backbone.decoder.embed(backbone.template_ids(backbone.prefix_text))
    video = memory.embeddings(torch.arange(3 * backbone.block_tokens))
    model = transformers.AutoModelForImageTextToText.from_pretrained(engine.settings.model)
    expected = []
    for layer in model.get_decoder().layers:
        layer.self_attn.q_proj.register_forward_hook(
            lambda _, __, output: expected.append(output[0, -len(question) :].mean(0))
        )
    model.get_decoder()(inputs_embeds=torch.cat([prefix, video, question])[None])
    assert torch.allclose(torch.stack(queries).flatten(1), torch.stack(expected), atol=1e-4)


def naive_spread(scores, count):
    ranked = sorted(range(len(scores)), key=lambda i: -scores[i])
    kept = ranked[: count // 2]
    width = math.ceil(len(scores) / count)
    marked = {i // width for i in kept}
    kept += [i for i in ranked if i // width not in marked][: count - len(kept)]
    kept += [i for i in ranked if i not in kept][: count - len(kept)]
    return sorted(kept)


@pytest.mark.parametrize("seed", range(20))
def test_livevlm_spreads_its_choice_over_buckets(seed):
    random = np.random.default_rng(seed)
    candidates = int(random.integers(2, 80))
    count = int(random.integers(1, candidates + 1))
    scores = random.random((candidates, 3))
    chosen = spread_selection(torch.from_numpy(scores), count)
    assert chosen.T.tolist() == [naive_spread(column, count) for column in scores.T]


def test_livevlm_compresses_each_head_by_the_newest_queries(make_engine):
    engine = make_engine("llava", paper=True, memory="livevlm", cache_budget=200)
    memory = engine.memory
    prefix = engine.memory.backbone.prefix
    kv, tokens, _ = until_compression(engine, rounds=3)
    candidates = kv.shape[1] - 32
    protected = 32
    for layer, head in np.ndindex(4, 2):
        keys = torch.cat([prefix.raw[layer, :, 0, head], kv[layer, :candidates, 0, head]])
        queries = memory.queries[layer, :, 2 * head : 2 * head + 2].flatten(0, 1)
        scores = sum((keys @ query / 4).softmax(0) for query in queries)[prefix.tokens :]
        kept = naive_spread(scores.tolist(), memory.length - protected)
        kept += range(candidates, candidates + protected)
        assert memory.tokens[layer, : memory.length, head].equal(tokens[layer, kept, head])
        assert memory.kv[layer, : memory.length, :, head].equal(kv[layer, kept, :, head])


def test_livevlm_retrieves_pages_per_head(make_engine):
    engine = make_engine("llava", seen=40, paper=True, memory="livevlm", cache_budget=400)
    memory = engine.memory
    (retrieval, queries) = retrieve(engine)
    pages = (memory.length - 32) // 16
    for layer, head in np.ndindex(4, 2):
        keys = memory.kv[layer, : pages * 16, 0, head].view(pages, 16, -1).mean(1)
        scores = sum((keys @ query / 4).softmax(0) for query in queries[layer][head])
        slots = [16 * page + i for page in best(scores, int(0.4 * pages)) for i in range(16)]
        expected = memory.tokens[layer, [*slots, *range(pages * 16, memory.length)], head]
        assert retrieval.ballots[layer].ids[:, head].equal(expected)
        assert memory.context.tokens[layer][:, head].equal(expected)


def turned(x, positions):
    """RoPE by complex multiplication: x is [tokens, heads, 16], and theta is 10,000."""
    angles = positions[:, None, None] * 1e4 ** -(torch.arange(8) / 8)
    z = torch.complex(x[..., :8], x[..., 8:]) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([z.real, z.imag], -1)


def naive_hermes_scores(backbone, kv, places):
    layers = len(kv)
    slots = kv.shape[1]
    start = backbone.prefix.tokens
    shallow = math.floor(0.1 * layers)
    deep = math.floor(0.7 * layers + 1e-9)
    scores = []
    for layer in range(layers):
        p = (layer - shallow) / (deep - shallow)
        text = f"{hermes.LOCAL_GUIDANCE}; {hermes.GLOBAL_GUIDANCE}"
        weight = 1 - 0.9 * p
        decay = 20 - 19.5 * p
        if layer < shallow:
            weight = 1
            decay = 20
        if layer >= deep:
            text = hermes.GLOBAL_GUIDANCE
            weight = 0
        qkv = backbone.decoder.layers[layer].project(
            backbone.decoder.embed(backbone.text_ids(text))
        )
        video = start + places[layer, :, 0]
        after = video.max() + 1 + torch.arange(len(qkv))
        keys = torch.cat([backbone.prefix.raw[layer, :, 0], kv[layer, :, 0], qkv[:, 4:6]])
        keys = turned(keys, torch.cat([torch.arange(start), video, after])).repeat_interleave(2, 1)
        logits = torch.einsum("qhd,khd->hqk", turned(qkv[:, :4], after), keys) / 4
        attention = logits.softmax(-1).mean((0, 1))[start : start + slots]
        recency = torch.tensor(
            [math.exp(-decay * (slots - 1 - i) / (slots - 1)) for i in range(slots)]
        )
        a, r = ((x - x.min()) / (x.max() - x.min() + 1e-6) for x in (attention, recency))
        scores.append((1 - weight) * a + weight * r)
    for layer in range(layers - 2, -1, -1):
        u = 0.1 if layer < shallow else 0.4 if layer >= deep else 0.3
        scores[layer] = (1 - u) * scores[layer] + u * scores[layer + 1]
    return scores, deep


@pytest.mark.parametrize("reindex", ["lazy", "eager"])
def test_hermes_evicts_by_tier_and_summarises(make_engine, tiny_model, reindex):
    values = {"memory": "hermes", "cache_budget": 200, "hermes_reindex": reindex}
    engine = make_engine(model=tiny_model("llava", layers=10), paper=True, **values)
    memory = engine.memory
    kv, tokens, places = until_compression(engine, rounds=3)
    scores, deep = naive_hermes_scores(memory.backbone, kv, places)
    for layer in range(10):
        kept = best(scores[layer].tolist(), memory.length - (layer >= deep))
        expected_places = places[layer, kept, 0].tolist()
        assert memory.tokens[layer, : len(kept)].equal(tokens[layer, kept])
        assert memory.kv[layer, : len(kept)].equal(kv[layer, kept])
        if layer >= deep:
            evicted = sorted(set(range(kv.shape[1])) - set(kept))
            assert torch.allclose(
                memory.kv[layer, len(kept)], kv[layer, evicted].mean(0), atol=1e-5
            )
            expected_places.append(expected_places[-1] + 1)
        if reindex == "eager":
            expected_places = list(range(memory.length))
        assert memory.places[layer, : memory.length, 0].tolist() == expected_places


def test_hermes_votes_for_similar_tokens_but_answers_from_the_whole_cache(make_engine):
    values = {"memory": "hermes", "cache_budget": 200, "hermes_retrieve_tokens": 30}
    engine = make_engine("llava", seen=30, paper=True, **values)
    memory = engine.memory
    (retrieval, queries) = retrieve(engine)
    for layer, query in enumerate(queries):
        tokens = memory.tokens[layer, : memory.length, 0]
        scores = torch.einsum("ngd,ghd->n", memory.kv[layer, : memory.length, 0], query)
        expected = tokens[best(scores.masked_fill(tokens < 0, -torch.inf), 30)]
        assert retrieval.ballots[layer].ids[:, 0].sort().values.equal(expected)
        assert memory.context.tokens[layer][:, 0].equal(tokens)


@pytest.mark.parametrize("name", ["livevlm", "hermes"])
def test_compressing_memories_keep_to_their_budget_over_2000_frames(make_engine, name):
    engine = make_engine("llava", paper=True, memory=name, cache_budget=300)
    memory = engine.memory
    backbone = engine.memory.backbone
    memory.backbone.decoder.max_positions = 4096  # an eighth of this stream
    for frame in frames(2000):
        engine.observe(frame)
        assert backbone.prefix.tokens + memory.length <= 300
        assert name == "livevlm" or memory.places[:, : memory.length].max() < 4096 - 1024
    surviving = set(memory.tokens[:, : memory.length].flatten().tolist()) - {-1}
    assert set(memory.sources.ids().tolist()) == surviving
    assert engine.ask(QUESTION).status == Status.OK


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", ["rekv", "livevlm", "hermes"])
@pytest.mark.parametrize("recompute", ["qts", "cacheblend", "none"])
@pytest.mark.parametrize("paper", [True, False], ids=["paper", "default"])
def test_every_combination_answers_the_same_whatever_was_asked_before(
    make_engine, family, name, recompute, paper
):
    budget = 1000 if family == "qwen" else 200
    values = {"memory": name, "recompute": recompute, "cache_budget": budget, "retrieve_frames": 4}
    asked, unasked = (make_engine(family, paper=paper, **values) for _ in range(2))
    for frame in frames(15):
        asked.observe(frame)
        unasked.observe(frame)
        if frame.t in (4, 18, 28):
            assert asked.ask("Did you see a robot?").status == Status.OK
    for question in (Question(QUESTION), Question(QUESTION, since=22, until=26)):
        answer = asked.ask(question)
        expected = unasked.ask(question)
        assert (answer.status, answer.text) == (Status.OK, expected.text)
        assert answer.evidence == expected.evidence != ()
        assert torch.isfinite(asked.memory.context.extend(asked.memory.backbone.prompt("a"))).all()
    assert all(22 <= seen.t <= 26 for seen in answer.evidence)
