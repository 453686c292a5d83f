"""Both selection rules against naive references, and what recomputation may touch."""

from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from oracles import retrieval_for

from frameblend_ros.kv import qts
from frameblend_ros.kv.base import Ballot
from frameblend_ros.kv.blend import blend
from frameblend_ros.kv.cacheblend import recompute_deviating


def retrieved(engine):
    return retrieval_for(engine, "Where was the box?")


def joint_values(engine, tokens):
    """Every layer's values [tokens, KV heads, size], when transformers runs just these tokens."""
    backbone = engine.memory.backbone
    model = transformers.AutoModelForImageTextToText.from_pretrained(engine.settings.model)
    prefix = backbone.decoder.embed(backbone.template_ids(backbone.prefix_text))
    inputs = torch.cat([prefix, engine.memory.embeddings(tokens)])[None]
    cache = model.get_decoder()(inputs_embeds=inputs, use_cache=True).past_key_values
    return [layer.values[0, :, len(prefix) :].transpose(0, 1) for layer in cache.layers]


@pytest.mark.parametrize("seed", range(20))
def test_qts_ranks_by_votes_then_scores_then_time(seed):
    random = np.random.default_rng(seed)
    votes = Counter()
    sums = Counter()
    ballots = []
    for _ in range(6):
        ids = np.stack([random.permutation(20)[:7] for _ in range(2)], 1)
        scores = random.integers(0, 5, ids.shape) / 4
        scores[:2] = [[0], [1]]  # every voter spans 0 to 1, so that ties are exact
        ballots.append(Ballot(torch.from_numpy(ids), torch.from_numpy(scores * 8 - 3)))
        for chosen, score in zip(ids.flat, scores.flat, strict=True):
            votes[chosen] += 1
            sums[chosen] += score
    expected = sorted(votes, key=lambda chosen: (-votes[chosen], -sums[chosen], chosen))
    ranked = qts.tally(ballots).ids
    assert ranked.tolist() == expected
    assert qts.select(ranked, 5, frozenset()).tolist() == sorted(expected[:5])
    cold = frozenset(map(int, expected[-2:]))
    assert qts.select(ranked, 5, cold).tolist() == sorted(expected[:3] + expected[-2:])
    assert set(qts.select(ranked, 5, cold, cold_only=True).tolist()) == cold


@pytest.mark.parametrize("name", ["rekv", "livevlm", "hermes"])
def test_recomputation_changes_only_slots_both_selected_and_retrieved(make_engine, name):
    values = {"memory": name, "retrieve_frames": 5, "cache_budget": 250}
    engine = make_engine("llava", seen=30, paper=True, **values)
    context = engine.memory.context
    retrieval = retrieved(engine)
    before = [(context.tokens[layer], context.video(layer).clone()) for layer in range(4)]
    ranked = qts.tally(retrieval.ballots).ids
    blend(engine.memory, retrieval, ranked, "qts", 64, ratio=0)

    chosen = ranked[: 64 // retrieval.grain].sort().values
    targets = (chosen[:, None] * retrieval.grain + torch.arange(retrieval.grain)).flatten()
    fresh = joint_values(engine, targets)
    for layer, (tokens, old) in enumerate(before):
        new = context.video(layer)
        selected = torch.isin(tokens, targets).expand(-1, 2)
        assert context.tokens[layer].equal(tokens)
        assert new.transpose(1, 2)[~selected].equal(old.transpose(1, 2)[~selected])
        assert torch.allclose(new, old, atol=1e-4) == (layer == 0)  # layer 0 sees no context
        for slot, head in selected.nonzero().tolist() if name != "hermes" else []:
            row = targets.tolist().index(tokens.expand(-1, 2)[slot, head])
            assert torch.allclose(new[slot, 1, head], fresh[layer][row, head], atol=1e-3)


@pytest.mark.parametrize("name", ["rekv", "livevlm"])
def test_cacheblend_selects_by_the_change_in_layer_1_values(make_engine, name):
    values = {"memory": name, "retrieve_frames": 5, "cache_budget": 250}
    engine = make_engine("llava", seen=30, paper=True, **values)
    retrieved(engine)
    context = engine.memory.context
    held = context.tokens[1].expand(-1, 2)
    cached = context.video(1)[:, 1].clone()
    pool = held.unique()
    deviation = Counter()
    fresh = dict(zip(pool.tolist(), joint_values(engine, pool)[1], strict=True))
    for slot, head in np.ndindex(held.shape):
        token = int(held[slot, head])
        deviation[token] += float((fresh[token][head] - cached[slot, head]).square().sum())
    expected = sorted(token for token, _ in deviation.most_common(int(0.16 * len(pool))))
    assert recompute_deviating(engine.memory, 0.16, budget=10**6).tolist() == expected
