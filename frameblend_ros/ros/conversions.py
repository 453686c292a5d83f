"""The engine's records as ROS messages, and back."""

import importlib
from array import array
from dataclasses import asdict, fields
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

import frameblend_ros.msg as msg
from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.records import Answer, Coverage, Evidence, Latency, Pose, Question, Status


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
    )


def question_from_msg(request: Any, default_tokens: int) -> Question:
    return Question(
        request.question, request.since, request.until, request.max_tokens or default_tokens
    )


def answer_to_msg(answer: Answer, header: Header, camera_stale: bool) -> msg.Answer:
    timings = {name: float(value) for name, value in asdict(answer.latency).items()}
    return msg.Answer(
        header=header,
        question=answer.question,
        text=answer.text,
        status=int(answer.status),
        message=answer.message,
        evidence=[_evidence_to_msg(seen) for seen in answer.evidence],
        latency=msg.Latency(header=header, **timings | {"tokens": answer.latency.tokens}),
        frames=answer.frames,
        covered=_span(answer.coverage.start, answer.coverage.end),
        gaps=[_span(*gap) for gap in answer.coverage.gaps],
        camera_stale=camera_stale,
    )


def answer_from_msg(answer: msg.Answer) -> Answer:
    gaps = tuple((gap.start, gap.end) for gap in answer.gaps)
    return Answer(
        question=answer.question,
        text=answer.text,
        status=Status(answer.status),
        message=answer.message,
        evidence=tuple(map(_evidence_from_msg, answer.evidence)),
        latency=Latency(**{f.name: getattr(answer.latency, f.name) for f in fields(Latency)}),
        frames=answer.frames,
        coverage=Coverage(answer.covered.start, answer.covered.end, gaps),
    )


def pose_to_msg(pose: Pose) -> PoseStamped:
    """The stamp stays zero, so that tf2 takes its newest transform however old the pose is."""
    message = PoseStamped(header=Header(frame_id=pose.frame_id))
    at, turn = message.pose.position, message.pose.orientation
    at.x, at.y, at.z = map(float, (pose.x, pose.y, pose.z))
    turn.x, turn.y, turn.z, turn.w = map(float, (pose.qx, pose.qy, pose.qz, pose.qw))
    return message


def _pose_from_msg(stamped: PoseStamped) -> Pose:
    at, turn = stamped.pose.position, stamped.pose.orientation
    return Pose(at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, stamped.header.frame_id)


def _span(start: float, end: float) -> msg.Span:
    return msg.Span(start=float(start), end=float(end))


def _evidence_to_msg(seen: Evidence) -> msg.Evidence:
    stamp = time_to_msg(seen.stamp_ns)
    return msg.Evidence(
        t=float(seen.t),
        stamp=stamp,
        score=float(seen.score),
        has_pose=seen.pose is not None,
        pose=pose_to_msg(seen.pose) if seen.pose else PoseStamped(),
        thumbnail=CompressedImage(
            header=Header(stamp=stamp), format="jpeg", data=array("B", seen.thumbnail)
        ),
    )


def _evidence_from_msg(seen: msg.Evidence) -> Evidence:
    return Evidence(
        t=seen.t,
        stamp_ns=seen.stamp.sec * SECOND + seen.stamp.nanosec,
        score=seen.score,
        pose=_pose_from_msg(seen.pose) if seen.has_pose else None,
        thumbnail=bytes(seen.thumbnail.data),
    )
