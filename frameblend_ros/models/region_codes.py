"""Region vectors in three bits a dimension, laid out as bit planes so that popcounts score them.

The plane of signs is stored apart, as a short code that a long mission can be scanned by.
"""

import math
from functools import cache

import numpy as np
import simsimd
import torch

PLANES = 3
QUERY_PLANES = 5
ROUGH_QUERY_PLANES = 2
# By the number of planes: the step between levels that best fits a Gaussian, in its deviations.
_STEPS = {2: 0.996, 3: 0.586, 5: 0.188}


@cache
def layouts(regions: int, width: int) -> tuple[np.dtype, np.dtype, np.dtype]:
    """A picture's short code, the rest of what is stored for it, and one whole region."""
    size = math.ceil(width / 8)
    code = [("signs", "u1", (regions, size)), ("norm", "<f2", regions), ("offset", "<f2", regions)]
    rest = [
        ("planes", "u1", (regions, PLANES - 1, size)),
        ("scale", "<f2", regions),
        ("box", "<f2", (regions, 4)),
    ]
    whole = [("planes", "u1", (PLANES, size)), *((n, "f4") for n in ("norm", "offset", "scale"))]
    return np.dtype(code), np.dtype(rest), np.dtype([*whole, ("box", "f4", 4)])


def encode(vectors: np.ndarray, offsets: np.ndarray, boxes: np.ndarray) -> tuple[bytes, bytes]:
    code, rest, _ = layouts(*vectors.shape)
    planes, scales = _quantised(vectors, PLANES)
    norms = np.linalg.norm(vectors, axis=1)
    return (
        np.array((planes[:, 0], norms, offsets), code).tobytes(),
        np.array((planes[:, 1:], scales, boxes), rest).tobytes(),
    )


def joined(codes: np.ndarray, rests: np.ndarray, whole: np.dtype) -> np.ndarray:
    """Return whole regions [pictures, regions]."""
    regions = np.empty(codes["norm"].shape, whole)
    regions["planes"][:, :, 0] = codes["signs"]
    regions["planes"][:, :, 1:] = rests["planes"]
    for source, names in ((codes, ("norm", "offset")), (rests, ("scale", "box"))):
        for name in names:
            regions[name] = source[name]
    return regions


def vectors_of(regions: np.ndarray) -> np.ndarray:
    """Products with these are unbiased, though they are a little longer than the true ones."""
    bits = np.unpackbits(regions["planes"], axis=-1)
    levels = sum(bits[..., plane, :] << (PLANES - 1 - plane) for plane in range(PLANES))
    return (np.float32(2) * levels - (2**PLANES - 1)) * regions["scale"][..., None]


class Query:
    """A name's vector, ready to score regions."""

    def __init__(self, vector: np.ndarray) -> None:
        self._width = len(vector)
        self._fine = _quantised(vector, QUERY_PLANES)
        self._rough = _quantised(vector, ROUGH_QUERY_PLANES)

    def logits(self, regions: np.ndarray) -> np.ndarray:
        products = self._products(regions["planes"], *self._fine) @ _weights(PLANES)
        return products * regions["scale"] + regions["offset"]

    def rough_logits(self, codes: np.ndarray) -> np.ndarray:
        """[pictures, regions], from the signs alone, with about four times the error."""
        planes, scale = self._rough
        logits = self._products(
            codes["signs"], planes, scale * math.sqrt(math.pi / 2 / self._width)
        )
        return logits * _floats(codes["norm"]) + _floats(codes["offset"])

    def _products(self, bits: np.ndarray, planes: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """The query times each row of bits, read as plus and minus ones."""
        rows = np.ascontiguousarray(bits).reshape(-1, bits.shape[-1])
        distances = np.empty((len(planes), len(rows)), np.float32)
        threads = torch.get_num_threads()  # simsimd sets OpenMP's count, which is torch's too
        simsimd.cdist(planes, rows, "hamming", dtype="bin8", out=distances, threads=threads)
        weights = _weights(len(planes)) * np.float32(scale)
        products = np.einsum("p,pr->r", -2 * weights, distances) + self._width * weights.sum()
        return products.reshape(bits.shape[:-1])


def _floats(halves: np.ndarray) -> np.ndarray:
    """A table is several times faster than NumPy's own conversion."""
    return _ALL_HALVES.take(halves.view(np.uint16))


_ALL_HALVES = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(np.float32)


def _weights(planes: int) -> np.ndarray:
    return 2 ** np.arange(planes, dtype=np.float32)[::-1]


def _quantised(vectors: np.ndarray, planes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return packed bits [..., planes, bytes], highest first, and the scale of the odd levels."""
    step = _STEPS[planes] * np.sqrt((vectors**2).mean(-1, keepdims=True)) + 1e-12
    ranks = (
        np.nan_to_num(vectors / step + 2 ** (planes - 1)).clip(0, 2**planes - 1).astype(np.uint8)
    )
    levels = np.float32(2) * ranks - (2**planes - 1)
    scales = (vectors**2).sum(-1) / (vectors * levels).sum(-1).clip(min=1e-12)
    bits = ranks[..., None, :] >> np.arange(planes, dtype=np.uint8)[::-1, None] & 1
    return np.packbits(bits, axis=-1), scales
