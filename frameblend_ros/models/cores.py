"""Uses only the cores that are free. Threads that wait for a taken core stall all the rest."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from frameblend_ros.models.host import own_cgroups

WINDOW_SECONDS = 0.15  # the kernel counts in hundredths of a second
TAKEN = 0.4  # the share of a core that others must use for it to count as theirs


def quota(
    cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> float:
    """A container's or a systemd unit's limit, in cores."""
    limits = [math.inf]
    for group in own_cgroups(membership):
        version_1 = (cgroups / "cpu" / group / f"cpu.cfs_{name}_us" for name in ("quota", "period"))
        for files in ([cgroups / group / "cpu.max"], list(version_1)):
            words = [word for file in files if file.exists() for word in file.read_text().split()]
            if len(words) == 2 and words[0].isdigit():
                limits.append(int(words[0]) / int(words[1]))
    return min(limits)


class Cores:
    def __init__(self) -> None:
        self._allowed = sorted(os.sched_getaffinity(0))
        self._quota = quota()
        self._free = float(len(self._allowed))
        self._most = 0  # while it is sharing
        self._reading = self._read()

    @contextmanager
    def shared(self) -> Iterator[None]:
        """The caller's own number of threads is the most, and is put back afterwards."""
        outer = self._most
        self._most = outer or torch.get_num_threads()
        try:
            self.adapt()
            yield
        finally:
            if not outer:
                _use(self._most)
            self._most = outer

    def adapt(self) -> None:
        """Call this often: it costs little between two readings."""
        if self._most < 2:
            return
        if time.monotonic() - self._reading[0] >= WINDOW_SECONDS:
            before, self._reading = self._reading, self._read()
            self._free = (self._reading[1] - before[1]) / (self._reading[0] - before[0])
        _use(max(1, int(min(self._most, self._free + TAKEN, self._quota + 0.5))))

    def _read(self) -> tuple[float, float]:
        """The time, and the seconds that our cores have been idle or ours."""
        cores = psutil.cpu_times(percpu=True)
        ours = [cores[core] for core in self._allowed if core < len(cores)] or cores
        busy = sum(core.user + core.nice + core.system for core in ours)
        now = time.monotonic()
        return now, now * len(ours) - busy + time.process_time()


def _use(threads: int) -> None:
    if threads != torch.get_num_threads():
        torch.set_num_threads(threads)
