"""The tools' results. They are the commands' JSON, with a schema."""

from typing import Literal

from pydantic import BaseModel, Field

from frameblend_ros.records import Box, Coverage, Pose, Position

Verdict = Literal["seen", "not_seen", "unsure"] | None


class Evidence(BaseModel):
    id: int = Field(description="For the picture tool")
    t: float = Field(description="Seconds since the mission's first frame")
    time: str | None
    camera: str | None
    box: Box | None = Field(description="Left, top, right and bottom, as fractions of the picture")
    pose: Pose | None = Field(description="Where the robot stood")
    position: Position | None = Field(description="Where the thing is")
    place: str | None


class Sighting(BaseModel):
    start: float
    end: float
    confidence: float
    evidence: Evidence


class Finding(BaseModel):
    thing: str
    verdict: Verdict
    confidence: float | None
    message: str
    sightings: list[Sighting]


class Answer(BaseModel):
    text: str
    verdict: Verdict
    confidence: float | None
    value: float | None = Field(description="A count, or seconds")
    understood: str | None
    thing: str | None = Field(description="The next question's subject")
    message: str
    evidence: list[Evidence] = Field(description="Best first")
    coverage: Coverage


class Part(BaseModel):
    level: str
    message: str
    values: dict[str, str]


class Health(BaseModel):
    phase: str = Field(description="away, loading, live, reading or read")
    notice: str
    parts: dict[str, Part]
