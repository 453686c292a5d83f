"""How much host memory this process may still take, and giving it back."""

import ctypes
import gc
from pathlib import Path

import psutil
import torch

# The limit's file and the name of the unreclaimable use, in cgroup versions 2 and 1.
CGROUP_FILES = (("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss"))

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names


def release_memory() -> None:
    """Return what a closed engine held to the system. Left alone, the allocators keep it."""
    gc.collect()  # the models hold cycles
    torch.cuda.empty_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's
        trim(0)


def keep_freed_memory() -> None:
    """glibc hands each layer's buffers back to the kernel, and faulting them in again is slow."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_MMAP_THRESHOLD, 32 * 2**20)
        set_option(_TRIM_THRESHOLD, 128 * 2**20)


def boot_id() -> str:
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text().strip() if path.exists() else ""


def own_cgroups(membership: Path) -> set[Path]:
    """Those that hold this process, and all above them."""
    lines = membership.read_text().splitlines() if membership.exists() else []
    groups = {Path(line.split(":", 2)[2].lstrip("/")) for line in lines}
    return {ancestor for own in groups for ancestor in (own, *own.parents)}


def free_host_bytes(
    cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """The machine's free memory, or less under a container's or a systemd unit's limit."""
    free = [psutil.virtual_memory().available]
    for group in own_cgroups(membership):
        for controller, limit_name, use_name in CGROUP_FILES:
            limit = cgroups / controller / group / limit_name
            if limit.exists() and (text := limit.read_text().strip()).isdigit():
                words = limit.with_name("memory.stat").read_text().split()
                free.append(int(text) - int(words[words.index(use_name) + 1]))
    return min(free)
