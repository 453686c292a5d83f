"""How many threads the models take."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from frameblend_ros.models import cores, region_codes


@pytest.fixture
def four_threads():
    usual = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(usual)


@pytest.mark.parametrize("quota", [8, 2])
def test_threads_follow_the_free_cores_and_the_callers_are_put_back(
    monkeypatch, four_threads, quota
):
    machine = SimpleNamespace(now=0.0, ours=0.0, others=0.0)

    def times(percpu):
        return [SimpleNamespace(user=(machine.ours + machine.others) / 4, nice=0, system=0)] * 4

    clocks = SimpleNamespace(monotonic=lambda: machine.now, process_time=lambda: machine.ours)
    monkeypatch.setattr(cores, "time", clocks)
    monkeypatch.setattr(cores, "quota", lambda: quota)
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(4))
    monkeypatch.setattr(cores.psutil, "cpu_times", times)
    sharing = cores.Cores()
    with sharing.shared():
        for taken, free in ((0, 4), (1, 3), (0.2, 4), (3.5, 1), (0, 4), (2, 2)):
            machine.now += 1
            machine.others += taken
            machine.ours += min(torch.get_num_threads(), 4 - taken)
            sharing.adapt()
            assert torch.get_num_threads() == min(free, quota)
    assert torch.get_num_threads() == 4


def test_scoring_regions_leaves_torch_its_threads(four_threads):
    regions = np.zeros((2, 4), region_codes.layouts(4, 32)[2])
    region_codes.Query(np.ones(32, np.float32)).logits(regions)
    assert torch.get_num_threads() == 4
