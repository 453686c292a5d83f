"""The engine's records as ROS messages, and back."""

import importlib
from array import array
from dataclasses import asdict, fields
from typing import Any, cast

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, PoseStamped
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

import frameblend_ros.msg as msg
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.records import (
    Alert,
    Answer,
    Box,
    Coverage,
    Event,
    Evidence,
    Finding,
    Latency,
    Pose,
    Position,
    Question,
    Sighting,
    Status,
    Verdict,
)
from frameblend_ros.srv import Find


def message_class(name: str) -> Any:
    """Import a type named like sensor_msgs/msg/Image."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), kind)


def time_to_msg(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, SECOND)
    return Time(sec=seconds, nanosec=rest)


def question_to_msg(question: Question, kind: Any) -> Any:
    """`kind` is Query.Request or Ask.Goal."""
    return kind(
        question=question.text,
        since=float(question.since),
        until=float(question.until),
        max_tokens=question.max_tokens,
        subject=question.subject,
    )


def question_from_msg(request: Any, default_tokens: int) -> Question:
    tokens = request.max_tokens or default_tokens
    return Question(request.question, request.since, request.until, tokens, subject=request.subject)


def finding_to_msg(finding: Finding) -> Find.Response:
    return Find.Response(
        status=int(finding.status),
        message=finding.message,
        verdict=int(finding.verdict),
        confidence=float(finding.confidence),
        sightings=list(map(_sighting_to_msg, finding.sightings)),
    )


def finding_from_msg(thing: str, found: Find.Response) -> Finding:
    return Finding(
        thing,
        Verdict(found.verdict),
        found.confidence,
        tuple(map(_sighting_from_msg, found.sightings)),
        Status(found.status),
        found.message,
    )


def alert_to_msg(alert: Alert, header: Header) -> msg.Alert:
    sighting = _sighting_to_msg(alert.sighting)
    return msg.Alert(header=header, thing=alert.thing, event=int(alert.event), sighting=sighting)


def alert_from_msg(alert: msg.Alert) -> Alert:
    return Alert(alert.thing, Event(alert.event), _sighting_from_msg(alert.sighting))


def _sighting_to_msg(seen: Sighting) -> msg.Sighting:
    evidence = evidence_to_msg(seen.evidence)
    return msg.Sighting(
        start=seen.start, end=seen.end, confidence=seen.confidence, evidence=evidence
    )


def _sighting_from_msg(seen: msg.Sighting) -> Sighting:
    return Sighting(seen.start, seen.end, seen.confidence, evidence_from_msg(seen.evidence))


def answer_to_msg(answer: Answer, header: Header, camera_stale: bool) -> msg.Answer:
    timings = {name: float(value) for name, value in asdict(answer.latency).items()}
    return msg.Answer(
        header=header,
        question=answer.question,
        text=answer.text,
        status=int(answer.status),
        message=answer.message,
        evidence=[evidence_to_msg(seen) for seen in answer.evidence],
        latency=msg.Latency(header=header, **timings | {"tokens": answer.latency.tokens}),
        frames=answer.frames,
        covered=_span(answer.coverage.start, answer.coverage.end),
        gaps=[_span(*gap) for gap in answer.coverage.gaps],
        camera_stale=camera_stale,
        verdict=int(answer.verdict),
        confidence=float(answer.confidence),
        has_value=answer.value is not None,
        value=float(answer.value or 0),
        understood=answer.understood,
        thing=answer.thing,
    )


def answer_from_msg(answer: msg.Answer) -> Answer:
    gaps = tuple((gap.start, gap.end) for gap in answer.gaps)
    return Answer(
        question=answer.question,
        text=answer.text,
        status=Status(answer.status),
        message=answer.message,
        evidence=tuple(map(evidence_from_msg, answer.evidence)),
        latency=Latency(**{f.name: getattr(answer.latency, f.name) for f in fields(Latency)}),
        frames=answer.frames,
        coverage=Coverage(answer.covered.start, answer.covered.end, gaps),
        verdict=Verdict(answer.verdict),
        confidence=answer.confidence,
        value=answer.value if answer.has_value else None,
        understood=answer.understood,
        thing=answer.thing,
    )


def pose_to_msg(pose: Pose) -> PoseStamped:
    """The stamp stays zero, so that tf2 takes its newest transform however old the pose is."""
    message = PoseStamped(header=Header(frame_id=pose.frame_id))
    at = message.pose.position
    turn = message.pose.orientation
    at.x, at.y, at.z = map(float, (pose.x, pose.y, pose.z))
    turn.x, turn.y, turn.z, turn.w = map(float, (pose.qx, pose.qy, pose.qz, pose.qw))
    return message


def position_to_msg(at: Position) -> PointStamped:
    return PointStamped(header=Header(frame_id=at.frame_id), point=Point(x=at.x, y=at.y, z=at.z))


def _position_from_msg(at: PointStamped) -> Position:
    return Position(at.point.x, at.point.y, at.point.z, at.header.frame_id)


def jpeg_to_msg(jpeg: bytes, header: Header) -> CompressedImage:
    return CompressedImage(header=header, format="jpeg", data=array("B", jpeg))


def pose_from_msg(stamped: PoseStamped) -> Pose:
    at = stamped.pose.position
    turn = stamped.pose.orientation
    return Pose(at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, stamped.header.frame_id)


def _span(start: float, end: float) -> msg.Span:
    return msg.Span(start=float(start), end=float(end))


def evidence_to_msg(seen: Evidence) -> msg.Evidence:
    stamp = time_to_msg(seen.stamp_ns)
    return msg.Evidence(
        t=float(seen.t),
        stamp=stamp,
        score=float(seen.score),
        has_pose=seen.pose is not None,
        pose=pose_to_msg(seen.pose) if seen.pose else PoseStamped(),
        thumbnail=jpeg_to_msg(seen.thumbnail, Header(stamp=stamp)),
        id=seen.id,
        camera=seen.camera,
        wall_time=time_to_msg(seen.wall_ns),
        has_box=seen.box is not None,
        box=list(seen.box or (0.0,) * 4),
        has_position=seen.position is not None,
        position=position_to_msg(seen.position or Position(0, 0, 0)),
        place=seen.place,
    )


def evidence_from_msg(seen: msg.Evidence) -> Evidence:
    return Evidence(
        t=seen.t,
        stamp_ns=seen.stamp.sec * SECOND + seen.stamp.nanosec,
        score=seen.score,
        pose=pose_from_msg(seen.pose) if seen.has_pose else None,
        thumbnail=bytes(seen.thumbnail.data),
        id=seen.id,
        camera=seen.camera,
        wall_ns=seen.wall_time.sec * SECOND + seen.wall_time.nanosec,
        box=cast(Box, tuple(map(float, seen.box))) if seen.has_box else None,
        position=_position_from_msg(seen.position) if seen.has_position else None,
        place=seen.place,
    )
