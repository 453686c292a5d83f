"""The least time that the hardware allows: FLOPs and bytes over this machine's measured rates."""

import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from frameblend_ros.models.linear import FloatLinear
from frameblend_ros.models.runtime import Runtime


def median_ms(work: Callable[[], Any], runtime: Runtime, repeats: int) -> float:
    """Time `work`, after one run that is not counted."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        runtime.wait()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[1:])


class Work(NamedTuple):
    linear_flops: float
    attention_flops: float
    weights: float  # read once


def transformer_work(config: Any, tokens: int, attended: float) -> Work:
    """One pass of `tokens` through a model's layers, each attending to `attended` on average."""
    width = config.hidden_size
    heads = config.num_attention_heads
    gated = hasattr(config, "num_key_value_heads")
    kv_width = width * getattr(config, "num_key_value_heads", heads) // heads
    per_layer = width * (2 * width + 2 * kv_width + (2 + gated) * config.intermediate_size)
    layers = config.num_hidden_layers
    weights = layers * per_layer
    return Work(2 * weights * tokens, 4 * layers * tokens * attended * width, weights)


def tower_work(config: Any) -> Work:
    patches = (config.image_size // config.patch_size) ** 2
    return transformer_work(config, patches, patches)


class Hardware:
    def __init__(self, runtime: Runtime) -> None:
        all_rows = (8192,) if runtime.cuda else (128, 256, 512)  # a CPU peaks inside its caches
        self.linear_rate, self.float_rate = (
            max(_flops_per_ms(runtime, rows, exact) for rows in all_rows) for exact in (False, True)
        )
        data = torch.ones(2**30 if runtime.cuda else 2**26, device=runtime.device)
        self.byte_rate = data.nbytes / median_ms(data.sum, runtime, 5)
        self.weight_bytes = 1 if runtime.precision == "int8" else runtime.dtype.itemsize
        self.name = torch.cuda.get_device_name() if runtime.cuda else _processor()

    def floor_ms(self, *passes: Work) -> float:
        return sum(
            max(
                work.linear_flops / self.linear_rate + work.attention_flops / self.float_rate,
                work.weights * self.weight_bytes / self.byte_rate,
            )
            for work in passes
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "linear_gflop_per_s": self.linear_rate / 1e6,
            "float_gflop_per_s": self.float_rate / 1e6,
            "read_gb_per_s": self.byte_rate / 1e6,
        }


def _flops_per_ms(runtime: Runtime, rows: int, exact: bool) -> float:
    width = 8192 if runtime.cuda else 1536
    source = torch.nn.Linear(width, width, bias=False, device=runtime.device)
    linear = runtime.linear(source, exact=exact)
    x = torch.randn(rows, width, dtype=runtime.dtype, device=runtime.device)
    if exact and runtime.cpu_bfloat16:  # as most attention then is
        linear = FloatLinear(source.weight.bfloat16(), None)
        x = x.bfloat16()
    return 2 * rows * width**2 / median_ms(lambda: linear(x), runtime, 20)


def _processor() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    vectors = torch.backends.cpu.get_cpu_capability()
    threads = torch.get_num_threads()
    return f"{named[1] if named else platform.machine()}, {vectors}, {threads} threads"
