"""The tiers of a block: KVs and embeddings on the host, embeddings only, then the archive."""

from collections import deque

from torch import Tensor

from frameblend_ros.kv.base import Archive
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.store.slabs import Slabs

MAX_SLAB_BYTES = 128 * 2**20


class BlockStore:
    def __init__(self, backbone: Backbone, archive: Archive, budget_bytes: int) -> None:
        runtime = backbone.runtime
        decoder = backbone.decoder
        tokens = backbone.block_tokens
        storage = (runtime.stored_dtype, min(MAX_SLAB_BYTES, budget_bytes // 64), runtime.device)
        self.kvs = Slabs(decoder.kv_shape(tokens), *storage)
        self.held_embeddings = Slabs((tokens, decoder.hidden_size), *storage)
        self.archive = archive
        self.redundant: deque[int] = deque()  # retrieval prefers their look-alikes

    @property
    def nbytes(self) -> int:
        return self.kvs.nbytes + self.held_embeddings.nbytes

    @property
    def slack_bytes(self) -> int:
        return self.kvs.slack_bytes + self.held_embeddings.slack_bytes

    def put(self, block: int, kv: Tensor, embeddings: Tensor) -> None:
        self.kvs.put(block, kv)
        self.held_embeddings.put(block, embeddings)

    def embeddings(self, block: int) -> Tensor:
        if block in self.held_embeddings:
            return self.held_embeddings[block]
        return self.archive.embeddings(block)

    def drop(self, block: int) -> None:
        for slabs in (self.kvs, self.held_embeddings):
            if block in slabs:
                slabs.drop(block)

    def shrink(self) -> bool:
        """Move one block down a tier. Questions play no part, so that none affects the next."""
        while self.redundant and self.redundant[0] not in self.kvs:
            self.redundant.popleft()
        if self.kvs:
            self.kvs.drop(self.redundant.popleft() if self.redundant else self.kvs.oldest())
        elif self.held_embeddings:
            self.held_embeddings.drop(self.held_embeddings.oldest())
        else:
            return False
        return True
