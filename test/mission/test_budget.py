"""The host budget and its tiers."""

import numpy as np
import pytest
import torch
from tiny_models import frames

from frameblend_ros.models.host import free_host_bytes
from frameblend_ros.records import Question, Status
from frameblend_ros.store import spill
from frameblend_ros.store.rows import Rows
from frameblend_ros.store.slabs import Slabs

QUESTION = "What colour was the box?"
MIB = 1 / 1024


@pytest.mark.parametrize("seed", range(5))
def test_rows_and_slabs_behave_like_a_dictionary(seed, inference):
    random = np.random.default_rng(seed)
    expected = {}
    rows = Rows(400, (3,), torch.float32)
    slabs = Slabs((3,), torch.float32, 60, torch.device("cpu"))
    for key in range(400):
        expected[key] = torch.from_numpy(random.random(3)).float()
        rows.add([key], expected[key][None])
        slabs.put(key, expected[key])
        while expected and random.random() < (0.3 if key < 300 else 0.7):
            gone = int(random.choice(list(expected)))
            del expected[gone]
            rows.drop([gone])
            slabs.drop(gone)
        assert rows.ids().tolist() == list(expected) == list(slabs.slot_of)
        assert len(slabs.slots) <= len(expected) + slabs.per_slab
        if expected:
            values = torch.stack(list(expected.values()))
            assert rows.get(list(expected)).equal(values)
            assert torch.stack([slabs[key] for key in expected]).equal(values)


@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
@pytest.mark.parametrize("saved", [False, True], ids=["temporary file", "journal"])
def test_a_full_budget_changes_no_answer_whose_frames_are_all_recomputed(
    make_engine, tmp_path, memory, saved
):
    """Beyond that it may: a layer scores frames by the KVs that it still has."""
    values = {"memory": memory, "cache_budget": 500}
    roomy = make_engine(**values)
    budget = (0.5 if memory == "rekv" else 0.75) * MIB
    tight = make_engine(host_budget_gib=budget, mission_dir=tmp_path if saved else "", **values)
    for frame in frames(120):
        roomy.observe(frame)
        tight.observe(frame)
        assert tight.stats().host_bytes <= tight.stats().host_budget_bytes
    assert roomy.stats().host_bytes > 1.2 * tight.stats().host_bytes
    assert tight.stats().frames_forgotten == roomy.stats().frames_forgotten
    assert memory != "rekv" or tight.stats().frames_without_kvs > 110
    for question in (Question(QUESTION, until=6), Question(QUESTION, since=-6)):
        answer = tight.ask(question)
        expected = roomy.ask(question)
        assert (answer.text, answer.evidence) == (expected.text, expected.evidence)


@pytest.mark.parametrize("recompute", ["qts", "cacheblend", "none"])
def test_frames_without_kvs_enter_only_within_the_recompute_budget(make_engine, recompute):
    values = {"retrieve_frames": 8, "recompute_budget": 48, "recompute": recompute}
    engine = make_engine("llava", seen=100, paper=True, host_budget_gib=0.5 * MIB, **values)
    answer = engine.ask(Question(QUESTION, until=60))
    shown = set((torch.cat(engine.memory.context.tokens) // 16).flatten().tolist())
    assert answer.status == Status.OK and len(shown) == 3
    assert {seen.t // 2 for seen in answer.evidence} == shown
    assert not any(block in engine.memory.store.kvs for block in shown)


def test_with_no_disk_the_past_is_thinned_and_the_gaps_are_reported(make_engine, monkeypatch):
    monkeypatch.setattr(spill, "RESERVED_BYTES", 2**60)
    engine = make_engine(seen=300, host_budget_gib=0.3 * MIB)
    stats = engine.stats()
    answer = engine.ask(QUESTION)
    assert stats.host_bytes <= stats.host_budget_bytes and "nearly full" in stats.storage_fault
    lost = sum(round((end - start) / 2) - 1 for start, end in answer.coverage.gaps)
    assert answer.status == Status.OK and 50 < lost <= stats.frames_forgotten
    assert engine.ask(Question(QUESTION, until=1)).evidence[0].t == 0


@pytest.mark.parametrize(
    "membership, folder, limit, stat",
    [
        ("0::/robot/node", "robot", "memory.max", "anon 1000\nfile 3000"),
        ("4:memory:/docker/1", "memory", "memory.limit_in_bytes", "cache 3000\ntotal_rss 1000"),
    ],
)
def test_free_memory_respects_a_container_limit(tmp_path, membership, folder, limit, stat):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "memory.stat").write_text(stat)
    (tmp_path / folder / limit).write_text("5000\n")
    assert free_host_bytes(tmp_path, tmp_path / "cgroup") == 4000
    (tmp_path / folder / limit).write_text("max\n")
    assert free_host_bytes(tmp_path, tmp_path / "cgroup") > 2**20
