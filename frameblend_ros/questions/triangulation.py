"""Where rays through a thing's boxes meet. It gives nothing rather than a guess."""

from typing import NamedTuple

import numpy as np

LEAST_RAYS = 3  # from different stands: any two that lie in a plane meet
LEAST_PARALLAX = np.radians(10)
LEAST_HITS = 0.4  # the share of the cameras that face a point, whose rays must meet there
# A ray may miss by this much, and by a share of the box, whose centre shifts with the view.
MISS_RADIANS = 0.012
MISS_SHARE = 0.1
MAX_ERROR = 0.15  # metres: the standard error along the worst axis
SIZE_RATIO = 1.6  # by which one view may make the thing larger or smaller than another
RANGE = (0.15, 30.0)  # metres


class Rays(NamedTuple):
    origins: np.ndarray  # [n, 3]
    directions: np.ndarray  # unit vectors
    sizes: np.ndarray  # [n]: the radians across each box
    axes: np.ndarray  # [n, 3]: where each camera faces
    fields: np.ndarray  # [n]: the cosine between that and the picture's nearest edge
    times: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> "Rays":
        return Rays(*(part[rows] for part in self))


class Spot(NamedTuple):
    point: np.ndarray  # [3]
    size: float  # metres across


def agreeing(rays: Rays, spot: Spot) -> np.ndarray:
    """Which rays show a thing of that size at that point."""
    offsets = spot.point - rays.origins
    ranges = (offsets * rays.directions).sum(1)
    misses = np.linalg.norm(offsets - ranges[:, None] * rays.directions, axis=1)
    near = (ranges > RANGE[0]) & (ranges < RANGE[1])
    near &= misses < ranges * (MISS_RADIANS + MISS_SHARE * rays.sizes)
    return near & (
        np.abs(np.log(np.abs(ranges * rays.sizes / spot.size) + 1e-9)) < np.log(SIZE_RATIO)
    )


def triangulate(rays: Rays, anchor: int, least_seconds: float = 0) -> Spot | None:
    """Find the point on one ray that the others bear out. They may show other things too.

    The rays that meet must span `least_seconds`, for a thing that could have moved meanwhile.
    """
    origin, direction = rays.origins[anchor], rays.directions[anchor]
    cosines = rays.directions @ direction
    apart = np.abs(cosines) < np.cos(LEAST_PARALLAX)
    offsets = rays.origins - origin
    along = offsets @ direction - cosines * (offsets * rays.directions).sum(1)
    ranges = along / (1 - cosines**2).clip(min=1e-9)  # where each ray passes closest
    votes = {}
    for other in np.flatnonzero(apart & (ranges > RANGE[0])):
        guess = Spot(origin + ranges[other] * direction, ranges[other] * rays.sizes[anchor])
        if (inside := agreeing(rays, guess))[other]:
            votes[ranges[other]] = inside
    if not votes:
        return None
    best = max(votes, key=lambda metres: votes[metres].sum())
    inside = votes[best]
    rivals = (other for metres, other in votes.items() if abs(metres - best) > 3 * MAX_ERROR)
    if any(
        (other & ~inside).sum() >= inside.sum() - 2 and other.sum() >= LEAST_RAYS
        for other in rivals
    ):
        return None
    spot = _refined(rays.take(inside))
    if spot is None or np.ptp(rays.times[inside]) < least_seconds:
        return None
    offsets = spot.point - rays.origins
    distances = np.linalg.norm(offsets, axis=1)
    facing = ((offsets * rays.axes).sum(1) > rays.fields * distances) & (distances < 2 * best)
    return spot if inside.sum() >= LEAST_HITS * (facing | inside).sum() else None


def _refined(rays: Rays) -> Spot | None:
    across = np.eye(3) - rays.directions[:, :, None] * rays.directions[:, None, :]
    point = np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, rays.origins))
    ranges = np.linalg.norm(point - rays.origins, axis=1)
    # A camera that stood in two places gave two rays, however many frames it took.
    steps = np.linalg.norm(rays.origins[:, None] - rays.origins, axis=2) < 0.04 * ranges.mean()
    distinct = ~np.tril(steps, -1).any(1)
    if distinct.sum() < LEAST_RAYS:
        return None
    noise = (MISS_RADIANS + MISS_SHARE * rays.sizes) / 3 * ranges
    firmness = np.linalg.eigvalsh((across / noise[:, None, None] ** 2)[distinct].sum(0))[0]
    return Spot(point, float(np.median(ranges * rays.sizes))) if firmness > MAX_ERROR**-2 else None
