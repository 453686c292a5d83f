"""Host storage for the large tensors that travel to and from the device."""

import math
import mmap
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import torch
from torch import Tensor


class Slabs:
    """Equal-shaped tensors, packed densely into a few large buffers that are pinned for CUDA.

    Copies from the device are asynchronous: wait for it before dropping or reading on the host.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: torch.dtype, slab_bytes: int, device: torch.device
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self.device = device
        self.item_bytes = math.prod(shape) * dtype.itemsize
        self.per_slab = max(1, slab_bytes // self.item_bytes)
        self.slots: list[Tensor] = []
        self.keys: list[int] = []  # by slot
        self.slot_of: dict[int, int] = {}  # oldest first
        # Mapping and pinning pages takes longer than a frame on a GPU, so a spare is made ahead.
        self.allocator = ThreadPoolExecutor(1, "slabs")
        self.spare: Future[Tensor] | None = None

    def __contains__(self, key: int) -> bool:
        return key in self.slot_of

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, key: int) -> Tensor:
        return self.slots[self.slot_of[key]]

    @property
    def nbytes(self) -> int:
        """Two slabs may stand empty: see `slack_bytes`."""
        return len(self.keys) * self.item_bytes

    @property
    def slack_bytes(self) -> int:
        return 2 * self.per_slab * self.item_bytes

    def oldest(self) -> int:
        return next(iter(self.slot_of))

    def put(self, key: int, tensor: Tensor) -> None:
        if len(self.keys) == len(self.slots):
            self.slots += (self.spare.result() if self.spare else self._allocate()).unbind()
            self.spare = self.allocator.submit(self._allocate)
        self.slots[len(self.keys)].copy_(tensor, non_blocking=True)
        self.slot_of[key] = len(self.keys)
        self.keys.append(key)

    def drop(self, key: int) -> None:
        hole = self.slot_of.pop(key)
        last_key = self.keys.pop()
        if last_key != key:
            self.slots[hole].copy_(self.slots[len(self.keys)])
            self.keys[hole] = last_key
            self.slot_of[last_key] = hole
        if len(self.slots) - len(self.keys) > self.per_slab:
            del self.slots[-self.per_slab :]

    def _allocate(self) -> Tensor:
        # Our own mapping returns to the system when dropped. torch's pinned memory never does,
        # and is rounded up to a power of two.
        size = self.per_slab * self.item_bytes
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        with torch.inference_mode():
            slab = torch.frombuffer(pages, dtype=self.dtype).view(self.per_slab, *self.shape)
        if self.device.type == "cuda":
            # Pinning holds up every other CUDA call, so it is given few pages, already in place.
            with suppress(OSError):  # a kernel may have no huge pages
                pages.madvise(mmap.MADV_HUGEPAGE)
            torch.frombuffer(pages, dtype=torch.uint8).zero_()
            runtime = torch.cuda.cudart()
            address = slab.data_ptr()
            torch.cuda.set_device(self.device)
            torch.cuda.check_error(runtime.cudaHostRegister(address, size, 0))
            weakref.finalize(pages, runtime.cudaHostUnregister, address).atexit = False
        return slab
