"""Grouped-query attention over a preallocated cache.

Queries are [tokens, heads, head size], and a cache is [slots, 2, KV heads, head size], both
already rotated. `bounds` holds the first slot in use and the one after the last, as two int32s on
the device, so that one CUDA graph serves every length. The last query belongs to the last slot.
"""

import functools

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import pad, scaled_dot_product_attention

FEW_QUERIES = 128
LONG_CACHE = 4000
SPLITS = 8  # fewer than any prefix's tokens, so that no part is empty
_flash_operator = torch.ops.aten._flash_attention_forward.default


class Attention:
    """For any device and precision."""

    def causal(self, queries: Tensor, cache: Tensor, bounds: Tensor) -> Tensor:
        """Return [tokens, heads x head size]."""
        start, end = bounds.tolist()
        tokens, _, size = queries.shape
        keys, values = cache[None, start:end].permute(2, 0, 3, 1, 4).unbind()
        if tokens == 1:  # a group's heads pass as its queries, so each key is read once
            grouped = queries.view(1, keys.shape[1], -1, size)
            if queries.is_cuda:
                return scaled_dot_product_attention(grouped, keys, values).reshape(1, -1)
            return attend_once(grouped[0], keys[0], values[0]).view(1, -1)
        by_head = queries.transpose(0, 1)[None]
        if queries.is_cuda:  # not every fused kernel takes grouped heads, or a dense mask
            group = by_head.shape[1] // keys.shape[1]
            keys = keys.repeat_interleave(group, 1)
            values = values.repeat_interleave(group, 1)
            mask: Tensor = causal_lower_right(tokens, end - start)
        else:
            mask = _mask(tokens, end - start, end - start, queries.device, queries.dtype)
        attended = scaled_dot_product_attention(
            by_head, keys, values, mask, enable_gqa=not queries.is_cuda
        )
        return attended[0].transpose(0, 1).flatten(1)

    def causal_over_all(self, queries: Tensor, cache: Tensor) -> Tensor:
        return self.causal(queries, cache, whole(len(cache), queries.device))

    def part(
        self, queries: Tensor, cache: Tensor, bounds: Tensor, window: int | None
    ) -> tuple[Tensor, Tensor]:
        """Attend to each query's last `window` slots, or with None to all, for `merge`.

        Returns values [tokens, heads, head size] and their log weights [heads, tokens].
        """
        start, end = bounds.tolist()
        tokens, heads, size = queries.shape
        keys, values = cache[start:end].float().permute(1, 2, 0, 3).unbind()
        grouped = queries.float().transpose(0, 1).reshape(len(keys), -1, size) * size**-0.5
        scores = (grouped @ keys.mT).view(heads, tokens, -1)
        if window is not None:
            scores += _mask(tokens, end - start, window, queries.device, torch.float32)
        weights = scores.softmax(-1)
        log_weights = scores.amax(-1) - weights.amax(-1).log()
        attended = weights.view(len(keys), -1, end - start) @ values
        return attended.view(heads, tokens, size).transpose(0, 1).to(queries.dtype), log_weights


class FlashAttention(Attention):
    """torch's FlashAttention kernel, through the one operator that takes lengths as tensors."""

    def causal(self, queries: Tensor, cache: Tensor, bounds: Tensor) -> Tensor:
        if 1 < len(queries) <= FEW_QUERIES and len(cache) >= LONG_CACHE:
            return self._causal_in_splits(queries, cache, bounds)
        return _flash(queries, cache, bounds, True)[0].flatten(1)

    def causal_over_all(self, queries: Tensor, cache: Tensor) -> Tensor:
        if len(queries) < LONG_CACHE:
            return super().causal_over_all(queries, cache)
        # SDPA may use cuDNN, which is faster, but wants a square and plans anew for each size.
        ahead = len(cache) - len(queries)
        after = -len(cache) % 1024
        by_head = pad(queries, (0, 0, 0, 0, ahead, after)).transpose(0, 1)[None]
        keys, values = pad(cache, (0,) * 7 + (after,))[None].permute(2, 0, 3, 1, 4)
        attended = scaled_dot_product_attention(
            by_head, keys, values, is_causal=True, enable_gqa=True
        )
        return attended[0, :, ahead : len(cache)].transpose(0, 1).flatten(1)

    def _causal_in_splits(self, queries: Tensor, cache: Tensor, bounds: Tensor) -> Tensor:
        """A few queries would leave most of the GPU idle, so each part of the past gets a copy."""
        tokens, heads, _ = queries.shape
        steps = torch.arange(SPLITS + 1, dtype=torch.int32, device=queries.device)
        edges = bounds[:1] + (bounds.diff() - tokens) * steps // SPLITS
        past, past_logs = _flash(queries.repeat(SPLITS, 1, 1), cache, edges, False, steps * tokens)
        own, own_logs = _flash(queries, cache, torch.cat([edges[-1:], bounds[1:]]), True)
        shares = torch.cat([past_logs, own_logs], 1).view(heads, -1, tokens, 1).softmax(1)
        parts = torch.cat([past, own]).view(-1, *queries.shape) * shares.permute(1, 2, 0, 3)
        return parts.sum(0).to(queries.dtype).flatten(1)

    def part(
        self, queries: Tensor, cache: Tensor, bounds: Tensor, window: int | None
    ) -> tuple[Tensor, Tensor]:
        if window is None:
            return _flash(queries, cache, bounds, False)
        return _flash(
            queries, cache, bounds, True, window_size_left=window - 1, window_size_right=0
        )


def _flash(
    queries: Tensor,
    cache: Tensor,
    bounds: Tensor,
    causal: bool,
    runs: Tensor | None = None,
    **sides: int,
) -> tuple[Tensor, Tensor]:
    """`runs` holds the edges of equal runs of queries, and `bounds` then those of their slots."""
    runs = whole(len(queries), queries.device) if runs is None else runs
    lengths = (runs, bounds, len(queries) // (len(runs) - 1), len(cache))
    return _flash_operator(queries, *cache.unbind(1), *lengths, 0.0, causal, False, **sides)[:2]


def attend_once(grouped: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """One token on a CPU. Each is [KV heads, its queries or slots, head size]."""
    weights = torch.bmm(grouped * grouped.shape[-1] ** -0.5, keys.mT).softmax(-1)
    return torch.bmm(weights, values)


def merge(first: Tensor, first_log: Tensor, second: Tensor, second_log: Tensor) -> Tensor:
    """Join two results of `part` as if they had shared one softmax."""
    share = torch.sigmoid(second_log - first_log).T[..., None]
    return (first + share * (second - first)).to(first.dtype).flatten(1)


@functools.cache  # never evicted, since CUDA graphs hold these addresses
def whole(slots: int, device: torch.device) -> Tensor:
    """The bounds of the first `slots` slots."""
    return torch.tensor([0, slots], dtype=torch.int32, device=device)


@functools.lru_cache(maxsize=2)  # every layer of a pass wants the same one
def _mask(tokens: int, slots: int, window: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    ahead = slots - tokens
    seen = torch.ones(tokens, slots, dtype=torch.bool, device=device)
    return seen.tril_(ahead).triu_(ahead - window + 1).to(dtype).log_()
