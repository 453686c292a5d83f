"""Reads the time phrase of a question, and places it in a mission."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from text_to_num import text2num

from frameblend_ros.questions.words import Sentence, Word
from frameblend_ros.records import Span

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
VAGUE = {"a": 1, "the": 1, "couple": 2, "few": 5, "several": 5, "half": 0.5}
# The hours of a day that each word covers.
DAY_PARTS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 30)}
MOMENT_SECONDS = 2.0  # either side of "at 1:20"

_NUMBER = r"\d+(?:\.\d+)?"
_UNIT = f"(?:{'|'.join(UNITS)})"
_LENGTH = rf"{_NUMBER} {_UNIT}(?: (?:and )?{_NUMBER} {_UNIT})?"
_CLOCK = (
    r"(?:\d+:\d\d(?::\d\d)?(?: [ap]m| o'clock)?|\d+(?:\.\d\d)? (?:[ap]m|o'clock)|noon|midnight)"
)
_POINT = rf"(?:the )?(?:{_CLOCK}|{_LENGTH}(?: ago)?)(?: mark| in\b(?! the| a))?"
_PART = f"(?:{'|'.join(DAY_PARTS)})"
_DAY = rf"(?:yesterday|today|tonight|(?:this|last|yesterday|today|in the) {_PART})(?! {_PART})"
_IN = "(?:(?:in|within|during|over|for) )?(?:the |this )?"


class NoWallClock(Exception):
    """The question names a time of day, and the mission has none."""


@dataclass(frozen=True)
class Clock:
    """A mission's time, as a question needs it."""

    now: float  # mission seconds
    wall_now: datetime | None  # in the robot's time zone
    mission_time: Callable[[datetime], float]

    def day(self, offset: int) -> datetime:
        if self.wall_now is None:
            raise NoWallClock
        midnight = self.wall_now.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight + timedelta(days=offset)


class Period(NamedTuple):
    """A time phrase, with its numbers in digits."""

    kind: str
    first: str
    second: str = ""
    day: str = ""

    def within(self, clock: Clock) -> Span:
        """Either end may be infinite, or lie outside the mission."""
        if self.kind == "day":
            return _day_span(self.day, clock)
        if self.kind == "last":
            return clock.now - _seconds(self.first), math.inf
        if self.kind == "first":
            return 0, _seconds(self.first)
        start, reach = _point(self.first, self.day, clock)
        if self.kind == "at":
            return start - reach, start + reach
        if self.kind == "between":
            end = _point(self.second, self.day, clock)[0]
            if end < start and self.day and ":" in self.first:  # over midnight
                end += UNITS["day"]
            return min(start, end), max(start, end)
        low, high = _day_span(self.day, clock) if self.day else (-math.inf, math.inf)
        return (start, high) if self.kind == "since" else (low, start)


# The first that matches is taken.
_GRAMMAR = [
    (kind, re.compile(rf"(?<!\S){pattern}(?!\S)"))
    for kind, pattern in (
        ("between", rf"(?:between|from) ({_POINT}|{_NUMBER}) (?:and|to|until|-) ({_POINT})"),
        ("between", rf"({_POINT}) (?:to|-) ({_POINT})"),
        ("last", rf"{_IN}(?:last|past|previous|final) ({_LENGTH})"),
        ("last", rf"{_IN}({_NUMBER} last {_UNIT})"),
        ("first", rf"{_IN}(?:first|opening) ({_LENGTH})"),
        ("first", rf"{_IN}({_NUMBER} first {_UNIT})"),
        ("since", rf"(?:since|after|from) ({_POINT})(?: onwards?)?"),
        ("until", rf"(?:before|until|by|up to) ({_POINT})"),
        ("at", rf"(?:(?:at|around|about) )+({_POINT})"),
        ("at", rf"({_LENGTH} ago|ago {_LENGTH}|{_CLOCK})"),
        ("last", rf"(?:in|within) ({_LENGTH})"),
    )
]
_DAY_PHRASE = re.compile(rf"(?<!\S)(?:(since) )?({_DAY})(?!\S)")


def cut_period(sentence: Sentence) -> tuple[Sentence, Period | None]:
    """Return the sentence without its time phrase, and that phrase."""
    words = _with_digits(sentence)
    words, day = _cut(words, _DAY_PHRASE)
    for kind, pattern in _GRAMMAR:
        rest, match = _cut(words, pattern)
        if match:
            first, second = (*match.groups(), "")[:2]
            if re.fullmatch(_NUMBER, first):  # "between 2 and 3 minutes"
                first += (
                    ":00" if ":" in second else " " + second.removeprefix("the ").partition(" ")[2]
                )
            return sentence._replace(words=rest), Period(kind, first, second, day[2] if day else "")
    if day:
        name = f"since {day[2]}" if day[1] else day[2]
        return sentence._replace(words=words), Period("day", "", day=name)
    return sentence, None


def _cut(words: list[Word], pattern: re.Pattern[str]) -> tuple[list[Word], re.Match[str] | None]:
    text = " ".join(word.form for word in words)
    if not (match := pattern.search(text)):
        return words, None
    start = text.count(" ", 0, match.start())
    return words[:start] + words[start + len(match[0].split()) :], match


def _with_digits(sentence: Sentence) -> list[Word]:
    """Put a number before each unit of time that has one in words, or implies one."""
    words: list[Word] = []
    for place, word in enumerate(sentence.words):
        following = [later.form for later in sentence.words[place + 1 : place + 2]]
        counted = word.form in (*UNITS, "o'clock", "pm", "am") or (
            word.form in ("and", "to", "last", "first") and following and following[0] not in ",.?!"
        )
        if counted and (number := _take_number(words, word.form, sentence.language)):
            words.append(Word(number, number))
        words.append(word)
    return words


def _take_number(words: list[Word], unit: str, language: str) -> str:
    """Remove the number that ends `words`, and return it in digits."""
    for length in range(min(4, len(words)), 0, -1):
        with suppress(ValueError):
            if words[-length].form not in ("a", "and", "second"):
                number = text2num(" ".join(word.typed for word in words[-length:]), language)
                del words[-length:]
                return str(number)
    forms = [word.form for word in words[-4:]]
    if unit not in UNITS or not forms:
        return ""
    if forms[-1] in ("last", "past", "first", "previous", "final"):
        return "" if forms[-2:-1] and forms[-2][0].isdigit() else "1"
    amount = 1.0
    taken = 0
    for form in reversed(forms):  # "half an hour", "a couple of minutes"
        if form == "the" or (form not in VAGUE and form != "of"):
            break
        amount *= VAGUE.get(form, 1)
        taken += 1
    if not taken or (unit == "second" and amount == 1):  # "a second door"
        return ""
    del words[-taken:]
    return f"{amount:g}"


def _seconds(length: str) -> float:
    pairs = re.findall(rf"({_NUMBER}) (?:last |first )?({_UNIT})", length)
    return sum(float(number) * UNITS[unit] for number, unit in pairs)


def _point(text: str, day: str, clock: Clock) -> tuple[float, float]:
    """Return a moment, and how far either side of it "at" reaches."""
    if length := _seconds(text):
        if "ago" in text:
            return clock.now - length, max(MOMENT_SECONDS, length / 4)
        return length, MOMENT_SECONDS
    text = text.replace("noon", "12 pm").replace("midnight", "0 am")
    parts = [int(part) for part in re.findall(r"\d+", text)]
    of_day = bool(day or re.search("[ap]m|o'clock", text))
    offset = sum(part * 60**power for power, part in enumerate(reversed(parts)))
    if not of_day and (parts[0] > 23 or not _reads_as_time_of_day(text, parts, offset, clock)):
        return offset, MOMENT_SECONDS
    return clock.mission_time(_time_of_day(text, parts, day, clock)), 60 if len(
        parts
    ) < 3 else MOMENT_SECONDS


def _reads_as_time_of_day(text: str, parts: list[int], offset: float, clock: Clock) -> bool:
    """ "1:20" may be 80 s into the mission. Take the reading that falls inside it."""
    padded = bool(re.search(r"(?<![\d:])\d\d:", text)) and parts[0] > 0
    inside = offset <= clock.now + 60
    if clock.wall_now is None:
        return padded and not inside
    by_wall = 0 <= clock.mission_time(_time_of_day(text, parts, "", clock)) <= clock.now
    return padded if by_wall == inside else by_wall


def _time_of_day(text: str, parts: list[int], day: str, clock: Clock) -> datetime:
    hour, minute, second = (*parts, 0, 0)[:3]
    late = (
        "pm" in text or day.endswith(("afternoon", "evening")) or ("night" in day and 6 < hour < 12)
    )
    if late or "am" in text:
        hour = hour % 12 + 12 * late
    hour += 24 * ("last night" in day and hour <= 6)
    moment = clock.day(_day_offset(day)) + timedelta(hours=hour, minutes=minute, seconds=second)
    assert clock.wall_now
    to_come = not day and moment > clock.wall_now and clock.mission_time(clock.day(0)) > 0
    return moment - timedelta(days=to_come)


def _day_offset(day: str) -> int:
    return -1 if "yesterday" in day or "last" in day else 0


def _day_span(day: str, clock: Clock) -> Span:
    if day == "today" and clock.wall_now is None:
        return -math.inf, math.inf  # said of the mission at hand
    hours = DAY_PARTS.get(day.split()[-1].removeprefix("to"), (0, 24))
    midnight = clock.day(_day_offset(day))
    if day == "tonight" and clock.wall_now and clock.wall_now.hour < 6:
        midnight = clock.day(-1)
    start, end = (clock.mission_time(midnight + timedelta(hours=hour)) for hour in hours)
    return start, math.inf if day.startswith("since") else end
