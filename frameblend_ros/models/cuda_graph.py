"""Replays a function's kernels in one launch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class CudaGraph:
    """Records one graph per set of input shapes.

    The function must never wait for the device, and running it twice must do no harm. Its
    outputs are overwritten by the next call.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device, pool: Any) -> None:
        self.function = function
        self.device = device
        self.pool = pool
        self.recordings: dict[tuple, tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}

    def __call__(self, *inputs: Tensor) -> Any:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in self.recordings:
            self.recordings[shapes] = self._record(inputs)
        graph, buffers, outputs = self.recordings[shapes]
        for buffer, tensor in zip(buffers, inputs, strict=True):
            buffer.copy_(tensor, non_blocking=True)
        graph.replay()
        return outputs

    def _record(self, inputs: tuple[Tensor, ...]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Any]:
        buffers = [tensor.to(self.device, copy=True) for tensor in inputs]
        self.function(*buffers)  # compiles and tunes, which a recording forbids
        graph = torch.cuda.CUDAGraph()
        # Other threads may pin host memory meanwhile.
        with torch.cuda.graph(graph, self.pool, capture_error_mode="thread_local"):
            outputs = self.function(*buffers)
        return graph, buffers, outputs
