"""What goes into the engine and what comes out. Importing this loads neither torch nor ROS."""

import math
import re
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from frameblend_ros.errors import UserError

MAX_QUESTION_CHARACTERS = 8000
MAX_THING_CHARACTERS = 200
MAX_SIGHTINGS = 1000
MAX_WATCHES = 32
KEPT_ALERTS = 50  # for whoever comes late
MAX_ANSWER_TOKENS = 1024
MAX_FRAME_PIXELS = 64_000_000
MISSION_DATABASE = "mission.db"  # the file that makes a folder a saved mission

EARLIEST_WALL_NS = 946_684_800 * 10**9  # a clock that reads before 2000 has not been set

Span = tuple[float, float]  # start and end, in seconds since the mission's first frame
Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the picture
Baseline = Literal["uniform", "recent"]


def _make_plain(record: object, kind: type, *names: str) -> None:
    """NumPy's scalars pass for numbers, but SQLite and JSON do not take them as such."""
    for name in names:
        object.__setattr__(record, name, kind(getattr(record, name)))


@dataclass(frozen=True)
class Pose:
    x: float
    y: float
    z: float
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0
    frame_id: str = ""

    def __post_init__(self) -> None:
        _make_plain(self, float, "x", "y", "z", "qx", "qy", "qz", "qw")
        _make_plain(self, str, "frame_id")


@dataclass(frozen=True)
class Position:
    x: float
    y: float
    z: float
    frame_id: str = ""

    def __post_init__(self) -> None:
        _make_plain(self, float, "x", "y", "z")


@dataclass(frozen=True)
class Lens:
    """A camera's calibration. Lengths are fractions of its picture before `rotate`."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False  # the equidistant model, in place of OpenCV's usual one
    rotate: int = 0  # degrees by which the picture was turned clockwise

    def __post_init__(self) -> None:
        _make_plain(self, float, "fx", "fy", "cx", "cy")
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))


@dataclass(frozen=True)
class Frame:
    """A picture, and when and where it was taken."""

    rgb: np.ndarray  # [height, width, 3] uint8, upright
    t: float  # seconds on a clock that never steps back; the engine finds the mission's origin
    stamp_ns: int = 0  # the camera's own stamp, handed back in evidence
    pose: Pose | None = None
    wall_ns: int = 0  # since 1970, or 0 if the time of day is unknown
    camera: str = ""
    glance: bool = False  # taken between the sampled frames, for the indexes alone
    eye: Pose | None = None  # of the camera's optical frame: x right, y down, z ahead
    lens: Lens | None = None
    depth: np.ndarray | None = None  # metres along z, at any size, aligned with `rgb`

    def __post_init__(self) -> None:
        _make_plain(self, float, "t")
        _make_plain(self, int, "stamp_ns", "wall_ns")

    def fault(self) -> str:
        """Say why this frame cannot be observed, or return an empty string."""
        shape = self.rgb.shape
        kind = self.rgb.dtype
        if len(shape) != 3 or shape[2] != 3 or kind != np.uint8 or not self.rgb.size:
            return f"A frame must be [height, width, 3] uint8, not {list(shape)} {kind}."
        if shape[0] * shape[1] > MAX_FRAME_PIXELS:
            return f"The frame is {shape[1]}x{shape[0]}; the limit is {MAX_FRAME_PIXELS} pixels."
        if self.depth is not None and (self.depth.ndim != 2 or not self.depth.size):
            return f"A frame's depth must be [height, width], not {list(self.depth.shape)}."
        if max(abs(self.stamp_ns), abs(self.wall_ns)) >= 2**63:
            return "A frame's stamp_ns and wall_ns must fit 64 bits."
        return "" if math.isfinite(self.t) else f"A frame's time must be finite, not {self.t}."


@dataclass(frozen=True)
class Question:
    text: str
    # Seconds since the first frame. Negative counts back from the newest frame; 0 is no bound.
    since: float = 0.0
    until: float = 0.0
    max_tokens: int = 0  # 0 means the setting
    # Benchmarks search with the bare question, but show the model its options too.
    prompt: str = ""  # replaces `text` in the user's turn
    answer_start: str = ""  # opens the model's turn, and is left out of the answer
    # Skips retrieval: the frames are spread evenly or are the newest, and all are recomputed.
    baseline: Baseline | None = None
    subject: str = ""  # what "it" means: the `thing` of the caller's last answer
    blind_seconds: float = 0.0  # by which the present is ahead of the newest frame, if that is old
    dead_cameras: tuple[str, ...] = ()  # that should be sending frames, and are not

    def fault(self) -> str:
        """Say why this question cannot be asked, or return an empty string."""
        if not self.text.strip():
            return "The question is empty."
        length = max(len(self.text), len(self.prompt) + len(self.answer_start))
        if length > MAX_QUESTION_CHARACTERS:
            return f"The question has {length} characters; the limit is {MAX_QUESTION_CHARACTERS}."
        if len(self.subject) > MAX_THING_CHARACTERS:
            return f"The subject is over the limit of {MAX_THING_CHARACTERS} characters."
        if re.search("[\ud800-\udfff]", self.text + self.prompt + self.answer_start + self.subject):
            return "The question is not valid UTF-8."
        if not (math.isfinite(self.since) and math.isfinite(self.until)):
            return "since and until must be finite numbers of seconds."
        if self.since * self.until > 0 and self.since > self.until:
            return f"since ({self.since:g}) is after until ({self.until:g})."
        if not 0 <= self.max_tokens <= MAX_ANSWER_TOKENS:
            return f"max_tokens is {self.max_tokens}; it must be 0 to {MAX_ANSWER_TOKENS}."
        return ""

    def checked(self) -> "Question":
        if fault := self.fault():
            raise UserError(fault)
        return self


@dataclass(frozen=True)
class Lookup:
    """A request to find a thing. Its bounds are as in a Question."""

    thing: str
    since: float = 0.0
    until: float = 0.0
    limit: int = 0  # keep this many of the newest sightings; 0 is as many as are allowed
    blind_seconds: float = 0.0
    dead_cameras: tuple[str, ...] = ()

    def fault(self) -> str:
        if not any(map(str.isalnum, self.thing)):
            return "Name a thing to find."
        if (length := len(self.thing)) > MAX_THING_CHARACTERS:
            return f"The thing has {length} characters; the limit is {MAX_THING_CHARACTERS}."
        if not 0 <= self.limit <= MAX_SIGHTINGS:
            return f"limit is {self.limit}; it must be 0 to {MAX_SIGHTINGS}."
        return Question(self.thing, self.since, self.until).fault()


@dataclass(frozen=True)
class Erasure:
    """A span to forget. Its bounds are as in a Question."""

    since: float = 0.0
    until: float = 0.0

    def fault(self) -> str:
        if not (self.since or self.until):
            return "Give since or until. Two zeros would erase the whole mission."
        return Question("?", self.since, self.until).fault()

    def checked(self) -> "Erasure":
        if fault := self.fault():
            raise UserError(fault)
        return self


class Browse(NamedTuple):
    """The frame nearest to `t`, or with a `step` the next changed view from frame `id`."""

    t: float = 0.0
    id: int = 0
    step: int = 0


class Verdict(IntEnum):
    NO_VERDICT = 0  # the question names no thing, or looking is off
    SEEN = 1
    NOT_SEEN = 2  # the span was watched, and the thing was not found
    UNSURE = 3  # a weak match, a span that was largely unwatched, or a stale camera

    def to_json(self) -> str | None:
        return self.name.lower() if self else None


class Status(IntEnum):
    OK = 0
    NOT_READY = 1
    NO_FRAMES = 2
    BAD_REQUEST = 3
    BUSY = 4
    CANCELLED = 5
    FAILED = 6


@dataclass(frozen=True)
class Evidence:
    t: float  # seconds since the mission's first frame
    stamp_ns: int
    score: float  # 0 to 1; ranks the frames of one answer, and is not a probability
    pose: Pose | None
    thumbnail: bytes = field(repr=False)  # JPEG
    id: int = 0  # the frame's, which never changes
    camera: str = ""
    wall_ns: int = 0  # since 1970, or 0 if unknown
    box: Box | None = None  # around the thing
    position: Position | None = None  # of the thing; `pose` is where the robot stood
    place: str = ""  # the named area that holds the position, or else the pose

    def to_json(self) -> dict[str, Any]:
        time = datetime.fromtimestamp(self.wall_ns // 10**9, timezone.utc)
        return {
            "id": self.id,
            "t": self.t,
            "stamp": self.stamp_ns / 1e9,
            "time": f"{time:%Y-%m-%dT%H:%M:%SZ}" if self.wall_ns else None,
            "camera": self.camera or None,
            "score": self.score,
            "pose": asdict(self.pose) if self.pose else None,
            "box": [round(edge, 4) for edge in self.box] if self.box else None,
            "position": asdict(self.position) if self.position else None,
            "place": self.place or None,
        }


@dataclass(frozen=True)
class Sighting:
    """A stretch of time for which a thing was in view."""

    start: float
    end: float
    confidence: float
    evidence: Evidence  # its clearest frame

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"evidence": self.evidence.to_json()}


@dataclass(frozen=True)
class Finding:
    """What the indexes hold for a thing. Under UNSURE, a sighting is only the closest match."""

    thing: str
    verdict: Verdict = Verdict.NO_VERDICT
    confidence: float = 0.0  # the chance that the thing was there
    sightings: tuple[Sighting, ...] = ()  # in time order
    status: Status = Status.OK
    message: str = ""  # why the status is not OK, why it is UNSURE, or what was missed

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "verdict": self.verdict.to_json(),
            "confidence": self.confidence if self.verdict else None,
            "sightings": [sighting.to_json() for sighting in self.sightings],
            "status": self.status.name.lower(),
        }


class Event(IntEnum):
    APPEARED = 0
    GONE = 1


@dataclass(frozen=True)
class Alert:
    """Under APPEARED, the sighting is only its first frame."""

    thing: str
    event: Event
    sighting: Sighting

    def to_json(self) -> dict[str, Any]:
        sighting = self.sighting
        t = sighting.end if self.event is Event.GONE else sighting.start
        return {"thing": self.thing, "event": self.event.name.lower(), "t": t} | sighting.to_json()


@dataclass(frozen=True)
class Latency:
    """`ttft_ms` and `total_ms` run from the engine taking the question, after `queue_ms`."""

    queue_ms: float = 0.0
    retrieve_ms: float = 0.0
    recompute_ms: float = 0.0
    ttft_ms: float = 0.0
    total_ms: float = 0.0
    tokens: int = 0


@dataclass(frozen=True)
class Coverage:
    """The part of the mission that an answer was drawn from, and the holes in it."""

    start: float = 0.0
    end: float = 0.0
    gaps: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Answer:
    question: str
    text: str = ""
    status: Status = Status.OK
    message: str = ""  # the reason, when the status is not OK
    evidence: tuple[Evidence, ...] = ()  # best first
    latency: Latency = Latency()
    frames: int = 0  # sampled in the mission so far
    coverage: Coverage = Coverage()
    verdict: Verdict = Verdict.NO_VERDICT  # about the thing, whatever the text says of it
    confidence: float = 0.0  # the chance that the thing was there
    value: float | None = None  # a count, or seconds
    understood: str = ""  # how the question was read
    thing: str = ""  # that it was about; pass it as the next question's `subject`

    def to_json(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "text": self.text,
            "status": self.status.name.lower(),
            "message": self.message,
            "frames": self.frames,
            "verdict": self.verdict.to_json(),
            "confidence": self.confidence if self.verdict else None,
            "value": self.value,
            "understood": self.understood or None,
            "thing": self.thing or None,
            "evidence": [seen.to_json() for seen in self.evidence],
            "coverage": asdict(self.coverage),
            "latency": asdict(self.latency),
        }


@dataclass(frozen=True)
class MissionStats:
    frames: int = 0  # sampled, still ones included
    still_frames: int = 0  # merged into the frame before
    seconds: float = 0.0  # from the first frame to the newest
    ms_per_frame: float = 0.0  # mean of all work on a frame sampled by this process
    host_bytes: int = 0
    host_budget_bytes: int = 0
    frames_without_kvs: int = 0  # recomputed when retrieved
    frames_forgotten: int = 0  # whose pictures are lost, or that a compressing memory has let go
    frames_unindexed: int = 0  # that wait for a changed model to look at them
    disk_bytes: int = 0
    mission: str = ""  # a name that tells one mission from the next
    erasures: int = 0  # spans forgotten since the start
    start: float = 0.0  # of the oldest frame that is kept
    mission_dir: str = ""
    storage_fault: str = ""  # why the journal or the spill file has paused
    damage: str = ""  # what was found to be damaged or deleted
