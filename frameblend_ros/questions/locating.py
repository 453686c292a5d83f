"""Gives sightings the thing's own position. Those at one position are one object."""

import numpy as np

from frameblend_ros.camera.geometry import matrix_of
from frameblend_ros.camera.lens import rays as lens_rays
from frameblend_ros.mission.mission import Mission
from frameblend_ros.questions.found import Run, View
from frameblend_ros.questions.things import MOVERS
from frameblend_ros.questions.triangulation import Rays, Spot, agreeing, triangulate
from frameblend_ros.records import Position

MAX_LOCATED = 100  # of the newest sightings
MAX_RAYS = 8  # of one sighting
ANCHORS = 2  # of those, that are searched along
LEAST_SHARE = 0.5  # of those, that must agree
EDGE = 0.01  # of the picture: a box that comes closer is cut off, and its centre is not the thing's
SAME_OBJECT_METRES = 0.5  # or the thing's size, if that is more
STEADY_METRES = 0.3  # by which depth may place a thing differently in two views
# To one pass of a camera, a thing that moves in a line looks like a still one somewhere else.
MOVER_SECONDS = 15


class Locating:
    def __init__(self, mission: Mission, name: str, faint: list[View]) -> None:
        """`faint` views may show the thing. Rays that meet are what tells."""
        self._mission = mission
        self._faint = [view for view in faint if self._is_placed(view) and _is_whole(view)]
        moves = any(word in MOVERS or word.removesuffix("s") in MOVERS for word in name.split())
        self._least_seconds = MOVER_SECONDS * moves
        self._objects: dict[Position, Spot] = {}
        self._rays: dict[int, tuple] = {}  # by keyframe

    def located(self, runs: tuple[Run, ...]) -> tuple[Run, ...]:
        placed = list(runs)
        recent = range(len(runs))[-MAX_LOCATED:]
        for index in sorted(recent, key=lambda index: -runs[index].best.log_odds):
            placed[index] = self._located(runs[index])
        return tuple(placed)

    def _located(self, run: Run) -> Run:
        distinct = {view.entry.keyframe: view for view in run.views[::-1] if self._is_placed(view)}
        views = sorted(distinct.values(), key=lambda view: -view.log_odds)
        if not views:
            return run
        frame_id = _frame_of(views[0])
        views = [view for view in views if _frame_of(view) == frame_id]
        whole = [view for view in views if _is_whole(view)][:MAX_RAYS]
        if spot := self._by_depth(whole or views[:MAX_RAYS]):
            at = self._object_at(spot, frame_id)
            marked = [view._replace(position=at) for view in run.views]
            return Run(marked, at, tuple(view._replace(position=at) for view in whole))
        if not whole or not (found := self._by_rays(whole, frame_id)):
            return run
        agree = agreeing(self._rays_of(whole), self._objects[found])
        shown = {view.entry.keyframe for view, agrees in zip(whole, agree, strict=True) if agrees}
        marked = [v._replace(position=found) if v.entry.keyframe in shown else v for v in run.views]
        return Run(marked, found, tuple(view for view in marked if view.position))

    def _by_rays(self, views: list[View], frame_id: str) -> Position | None:
        own = self._rays_of(views)

        def fits(spot: Spot) -> bool:
            return bool(agreeing(own, spot).mean() >= LEAST_SHARE)

        known = [at for at, spot in self._objects.items() if at.frame_id == frame_id and fits(spot)]
        if known:
            return known[0] if len(known) == 1 else None
        taken = {view.entry.keyframe for view in views}
        others = (
            v for v in self._faint if v.entry.keyframe not in taken and _frame_of(v) == frame_id
        )
        rays = self._rays_of([*views, *others])
        spots = (triangulate(rays, row, self._least_seconds) for row in range(len(views))[:ANCHORS])
        spot = next((spot for spot in spots if spot and fits(spot)), None)
        return spot and self._object_at(spot, frame_id)

    def _by_depth(self, views: list[View]) -> Spot | None:
        spots = list(filter(None, map(self._depth_spot, views)))
        if not spots:
            return None
        points = np.array([spot.point for spot in spots])
        spot = Spot(np.median(points, 0), float(np.median([spot.size for spot in spots])))
        steady = np.linalg.norm(points - spot.point, axis=1) < max(STEADY_METRES, spot.size / 4)
        return spot if steady.mean() > 0.7 else None

    def _depth_spot(self, view: View) -> Spot | None:
        if (depth := self._mission.depth(view.entry.keyframe)) is None:
            return None
        assert view.box
        low, high = np.reshape(view.box, (2, 2)) * depth.shape[::-1]
        (left, top), (right, bottom) = (np.array([3 * low + high, low + 3 * high]) / 4).astype(int)
        middle = depth[top : bottom + 1, left : right + 1]
        if not middle.size or (middle > 0).mean() < 0.5:
            return None
        near, typical, far = np.percentile(middle[middle > 0], (25, 50, 75))
        origin, direction, angle, axis, *_ = self._ray(view)
        metres = typical / (direction @ axis)
        solid = far - near < max(STEADY_METRES, metres * angle)  # or much of it is background
        return Spot(origin + metres * direction, metres * angle) if solid else None

    def _object_at(self, spot: Spot, frame_id: str) -> Position:
        for at, known in self._objects.items():
            reach = max(SAME_OBJECT_METRES, min(known.size, spot.size) / 2)
            if at.frame_id == frame_id and np.linalg.norm(known.point - spot.point) < reach:
                return at
        x, y, z = spot.point
        self._objects[at := Position(x, y, z, frame_id)] = spot
        return at

    def _is_placed(self, view: View) -> bool:
        entry = view.entry
        return bool(
            view.box and entry.lens and self._mission.ground.still_holds(entry.eye, entry.run)
        )

    def _rays_of(self, views: list[View]) -> Rays:
        return Rays(*map(np.array, zip(*map(self._ray, views), strict=True)))

    def _ray(self, view: View) -> tuple:
        entry = view.entry
        if entry.keyframe not in self._rays:
            assert view.box and entry.lens and entry.eye
            low, high = np.reshape(view.box, (2, 2))
            seen = lens_rays(
                entry.lens, np.array([(low + high) / 2, low, high, (0.5, 0), (0, 0.5)])
            )
            seen /= np.linalg.norm(seen, axis=1, keepdims=True)
            turn, origin = np.hsplit(matrix_of(entry.eye)[:3], [3])
            size = np.linalg.norm(seen[1] - seen[2])
            ray = (origin[:, 0], turn @ seen[0], size, turn[:, 2], seen[3:, 2].max(), entry.t)
            self._rays[entry.keyframe] = ray
        return self._rays[entry.keyframe]


def _is_whole(view: View) -> bool:
    assert view.box
    left, top, right, bottom = view.box
    return min(left, top, 1 - right, 1 - bottom) >= EDGE and right > left


def _frame_of(view: View) -> str:
    return view.entry.eye.frame_id if view.entry.eye else ""
