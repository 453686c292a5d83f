"""Where the models run, and in what precision."""

import importlib.util
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from frameblend_ros.errors import UserError
from frameblend_ros.models.attention import Attention, FlashAttention
from frameblend_ros.models.cores import Cores
from frameblend_ros.models.cuda_graph import CudaGraph
from frameblend_ros.models.host import free_host_bytes, keep_freed_memory
from frameblend_ros.models.linear import (
    FloatLinear,
    Int8Linear,
    Linear,
    SpreadInt8Linear,
    has_avx512,
    int8_available,
)
from frameblend_ros.settings import AUTO


class Runtime:
    def __init__(self, device: str = AUTO, dtype: str = AUTO, fast_cuda: bool = False) -> None:
        self.device = _choose_device(device)
        self.cuda = self.device.type == "cuda"
        self.notice = unused_gpu() if device == AUTO and not self.cuda else ""
        if self.cuda:
            torch.cuda.set_device(self.device)
        ampere = self.cuda and torch.cuda.get_device_capability()[0] >= 8
        if dtype == AUTO and self.cuda:
            dtype = "bfloat16" if ampere else "float16"
        elif dtype == AUTO:
            dtype = "int8" if int8_available() else "float32"
        if dtype == "int8" and (self.cuda or not int8_available()):
            raise UserError(
                "dtype int8 needs an x86-64 CPU, or an Arm one with dot-product instructions and "
                "PyPI's torch. Use dtype auto."
            )
        if not self.cuda:
            keep_freed_memory()
        self.cores = Cores()
        self.meanwhile: Callable[[], None] = lambda: None
        self.precision = dtype
        self.dtype = torch.float32 if dtype == "int8" else getattr(torch, dtype)  # of activations
        self.stored_dtype = torch.float16 if dtype == "int8" else self.dtype  # in host memory
        self.cpu_bfloat16 = dtype == "int8" and has_avx512("bf16")
        self.fast = fast_cuda and ampere and self.dtype != torch.float32
        self.attention = FlashAttention() if self.fast else Attention()

    def between_layers(self) -> None:
        """A frame has changed nothing there, so on a CPU a question may come in between."""
        if not self.cuda:
            self.cores.adapt()
            self.meanwhile()

    @contextmanager
    def interruptible(self, meanwhile: Callable[[], None] | None) -> Iterator[None]:
        usual = self.meanwhile
        self.meanwhile = meanwhile or (lambda: None)
        try:
            yield
        finally:
            self.meanwhile = usual

    def tensor(self, source: Tensor) -> Tensor:
        return source.detach().to(self.device, self.dtype)

    def linear(
        self,
        *parts: nn.Linear,
        exact: bool = False,
        outliers: bool = False,
        floor: float | None = None,
    ) -> Linear:
        """Fuse layers that read the same input.

        `exact` keeps a small one out of int8. `outliers` is for inputs with a few huge channels,
        and `floor` for those that are never below it, and may be overwritten.
        """
        self.cores.adapt()
        weight = torch.cat([self.tensor(part.weight).flatten(1) for part in parts])
        has_bias = parts[0].bias is not None
        bias = torch.cat([self.tensor(part.bias) for part in parts]) if has_bias else None
        if exact or self.precision != "int8":
            return FloatLinear(weight, bias)
        return SpreadInt8Linear(weight, bias) if outliers else Int8Linear(weight, bias, floor)

    def fused(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Turn element-wise steps into one kernel. That takes Triton, which takes a C compiler."""
        if not (self.fast and importlib.util.find_spec("triton") and shutil.which("gcc")):
            return function
        torch._dynamo.config.recompile_limit = 64  # each caller brings its own strides
        return torch.compile(function, fullgraph=True)

    def graphed(self, function: Callable[..., Any], pool: Any = None) -> Callable[..., Any]:
        """Wrap a function of tensors, which may then be passed from the host. See CudaGraph."""
        if self.fast:
            return CudaGraph(function, self.device, pool)
        return lambda *inputs: function(*(tensor.to(self.device) for tensor in inputs))

    def free_bytes(self) -> int:
        # A Jetson's GPU shares host memory, and CUDA counts its page cache as taken.
        if not self.cuda or torch.cuda.get_device_properties(self.device).is_integrated:
            return free_host_bytes()
        reusable = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return torch.cuda.mem_get_info()[0] + reusable

    def wait(self) -> None:
        if self.cuda:
            torch.cuda.synchronize(self.device)


def unused_gpu(root: Path = Path("/")) -> str:
    """Say so if there is an NVIDIA GPU, given that torch sees none."""
    jetson = (root / "etc/nv_tegra_release").exists()
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (
        jetson or (root / "dev/nvidiactl").exists()
    ):
        return ""
    build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
    remedy = (
        "Install NVIDIA's torch for this JetPack"
        if jetson
        else "Run `pip install --force-reinstall torch --index-url "
        "https://download.pytorch.org/whl/cu126`, or name another CUDA that nvidia-smi allows"
    )
    return f"Running on the CPU: torch is built {build}, and cannot use the GPU. {remedy}."


def _choose_device(name: str) -> torch.device:
    if name == AUTO:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    if not re.fullmatch(r"cuda(:\d+)?", name):
        raise UserError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}.")
    index = int(name.partition(":")[2] or 0)
    count = torch.cuda.device_count()
    if index >= count:
        raise UserError(f"device is {name}, but torch {torch.__version__} sees {count} GPUs.")
    return torch.device("cuda", index)
