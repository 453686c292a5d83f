"""`find`: a thing's sightings, with no question to read and no text to decode."""

from dataclasses import replace

from frameblend_ros.questions.draft import Refusal
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.phrasing import blind_spots
from frameblend_ros.questions.planner import thing_named
from frameblend_ros.questions.scope import Scope, clock_of, no_frames
from frameblend_ros.records import MAX_SIGHTINGS, Finding, Lookup, Status, Verdict


def look_up(finder: Finder | None, lookup: Lookup) -> Finding:
    if fault := lookup.fault():
        raise Refusal(Status.BAD_REQUEST, fault)
    if finder is None:
        raise Refusal(Status.BAD_REQUEST, "Nothing can be found while region_index is none.")
    mission = finder.mission
    bounds = mission.timeline.bounds(lookup.since, lookup.until)
    if not len(mission.timeline.between(*bounds)):
        refusal = no_frames(mission)
        return Finding(lookup.thing, Verdict.UNSURE, 0.5, (), refusal.status, refusal.message)
    scope = Scope(
        mission, clock_of(mission, lookup.blind_seconds), *bounds, dead_cameras=lookup.dead_cameras
    )
    found = scope.qualify(finder.find(thing_named(lookup.thing), scope.frames))
    runs = found.runs if found.confidence >= finder.calibration.unsure else ()
    if found.verdict is Verdict.NOT_SEEN:
        runs = ()
    sightings = tuple(run.sighting(mission) for run in runs[-(lookup.limit or MAX_SIGHTINGS) :])
    evidence = mission.ground.in_one_frame(
        [sighting.evidence for sighting in sightings][::-1], True
    )
    sightings = tuple(
        replace(s, evidence=e) for s, e in zip(sightings, evidence[::-1], strict=True)
    )
    message = f"Not sure: {found.doubt}." if found.doubt else ""
    if found.verdict is Verdict.NOT_SEEN:
        message = blind_spots(scope.missing_cameras())
    if found.partial:
        message = "Some sightings between the first and the last are left out. Ask about less time."
    return Finding(lookup.thing, found.verdict, found.confidence, sightings, message=message)
