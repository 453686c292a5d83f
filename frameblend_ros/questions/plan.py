"""What a question asks."""

import enum
from dataclasses import dataclass, field

from frameblend_ros.questions.naming import Thing
from frameblend_ros.questions.setting import Setting
from frameblend_ros.questions.times import Period


class Kind(enum.Enum):
    """The value is how `understood` puts it."""

    WHETHER = "any sighting of"
    WHERE = "place of"
    WHEN = "time of"
    AGO = "time since"
    DURATION = "time in view of"
    COUNT = "number of"
    VISITS = "number of sightings of"
    CHECK = "yes or no about"
    DESCRIBE = "description of"
    WHO = "appearance of"
    READ = "writing on"
    SUMMARY = "outline of"


@dataclass(frozen=True)
class Plan:
    kind: Kind = Kind.DESCRIBE
    thing: Thing | None = None
    others: tuple[Thing, ...] = ()  # that must have been seen too
    part: Thing | None = None  # of the thing, that is to be described
    sought: Thing | None = None  # "fruit", in "what fruit was on the shelf?"
    either: bool = False  # or in its place
    period: Period | None = None
    setting: Setting = field(default_factory=Setting)
    nearest: bool = False  # of several, that which is closest to the robot is meant
    has_setting: bool = False  # the question names other things too
    present: bool = False  # it is about the newest view
    insists_on_now: bool = False  # and not merely about "this" or "here"
    past: bool = False  # its tense rules that out
    ordinal: int = 0  # which sighting: 1 is the first, -1 the last, and 0 any
    ending: bool = True  # the end of that sighting matters, and not its start
    passing: bool = False  # a count is of things that came and went
    before: Thing | None = None  # only until this was first seen
    after: Thing | None = None
    at_length: bool = False  # otherwise one sentence will do, and a small model invents the rest
    asks_to_judge: bool = False  # "anything unusual?"
    gloss: str = ""  # if the model cannot be given the question as asked: it, with {} for the thing
