"""What an English question's wording says about when to look. Other languages search all times."""

import enum
import re
from typing import NamedTuple


class Scope(enum.Enum):
    PRESENT = enum.auto()  # "what do you see now?"
    UNSTATED = enum.auto()  # "what colour is the door?"
    PAST = enum.auto()  # "was the door open?"
    FIRST = enum.auto()  # "where did you first see it?"
    LAST = enum.auto()
    WHOLE = enum.auto()  # "what have you seen?"


class Wording(NamedTuple):
    scope: Scope
    sought: str = ""  # X in "did you see X?"
    prompt: str = ""  # a rewording that a small model follows better
    from_evidence: bool = False  # it asks for a time or a place, which the model cannot know
    follow_up: str = ""  # asked if the thing is there: its surroundings are the model's to tell


# A small model shown many scenes describes one of them, or repeats itself.
SINGLE_VIEW = Wording(Scope.WHOLE, prompt="What is in the video?")
BARE_ANSWER = "Answer yes or no."

SEE = "(?:see|seen|saw|noticed?|spot|spotted|observed?|find|found|pass|passed|c[oa]me across)"
JOURNEY = "(?:mission|video|recording|tour|trip|run|route|patrol|shift|day|morning|afternoon)"
THE_JOURNEY = rf"(?:the|this|your)(?: whole| entire)? {JOURNEY}"
ANY_TIME = f"(?:anywhere|earlier|before|today|yet|so far|at all|(?:in|on|during) {THE_JOURNEY})"
NOW = "(?:(?:right |just )?now|currently|presently|at the moment|at present)"
ANYTHING = "(?:all|else|things|objects|items|places|scenes)"
SUMMARY = "(?:summari[sz]e|summary|overview|recap)"
NEARBY = "(?:here|in view|in sight|(?:in front of|ahead of|around|near) (?:you|us|me|the robot))"

# The first that matches decides.
SCOPES = (
    (Scope.WHOLE, rf"^what(?: {ANYTHING})? (?:have|did) you {SEE}(?: {ANY_TIME})*$"),
    (Scope.WHOLE, rf"^(?:what(?:'s| has)? happened|where have you been)(?: {ANY_TIME})*$"),
    (Scope.WHOLE, rf"\b{SUMMARY}(?: of)?(?: {THE_JOURNEY}| everything| it)?(?: {ANY_TIME})*$"),
    (Scope.WHOLE, rf"\bdescribe {THE_JOURNEY}(?: {ANY_TIME})*$"),
    (Scope.WHOLE, r"\b(?:everything|all|what) (?:that )?you(?: have|'ve)? (?:saw|seen)$"),
    (Scope.LAST, rf"\blast (?:{SEE}|time|thing)\b|\b{SEE}\b.* last$|\bmost recent"),
    (Scope.FIRST, rf"\bfirst (?:{SEE}|time|thing)\b"),
    (Scope.PRESENT, r"\b(?:right|just) now\b"),
    (Scope.PAST, rf"\b(?:did|was|were|had|saw|seen|ago|ever|have (?:you|we)|{ANY_TIME})\b"),
    (Scope.PAST, rf"\bthis {JOURNEY}\b"),
    (Scope.PRESENT, rf"\b(?:{NOW}|{NEARBY}|current|this|these)\b"),
    (Scope.PRESENT, r"\byou (?:see|looking at|seeing|facing)\b|^where (?:are we|are you|am i)$"),
    (Scope.PRESENT, r"(?:\bis|'s|\bare) (?:that|those|ahead|happening|going on)$"),
)
# "The man take the bottle" is an event, so a longer phrase with "the" is left as it was asked.
THING = r"(?:an?|any|some) .+?|(?!(?:it|them|him|her|by)\b)\S+(?: \S+){0,2}?"
SOUGHT = re.compile(
    rf"(?:(?:did|have|do|can) (?:you|we)(?: ever)? {SEE}|(?:is|are|was|were) there(?: ever)?)"
    rf" (?P<thing>{THING})(?: (?:{ANY_TIME}|{NOW}|{NEARBY}))*$"
)
YES_OR_NO = re.compile(r"(?:is|are|was|were|do|does|did|has|have|can you see) ")
# A choice, an embedded question, a negation or a second sentence wants more than a bare yes.
OPEN_ENDED = re.compile(r"\b(?:or|what|which|where|when|who|why|how|if|whether|no|not)\b|[?.!]")

POLITELY = "(?:(?:please|and|so|(?:can|could) you),? )*"
TELL_ME = "(?:tell me|show me|do you (?:know|remember))"
WHAT_TIME = r"(?:at what time|what time(?= did)(?!.*\b(?:clock|watch)\b))"
WHEN = f"(?:when(?: and where)?|where and when|how long ago|{WHAT_TIME})"
END = "(?:last|first|most recently|for the (?:last|first) time)"
WHEN_YOU_SAW = (
    f"{POLITELY}(?:{TELL_ME} (?:{WHEN}|where)|(?:{WHEN}|where)"
    "(?: did| have|(?: was| is|'s) the (?:last|first) time(?: that)?))"
    f" (?:you|we)(?: {END})? {SEE} "
)
SIGHTING = re.compile(rf"{WHEN_YOU_SAW}(?P<thing>{THING})(?: (?:{END}|{ANY_TIME}))*$")
EVENT = re.compile(f"{WHEN_YOU_SAW}|{POLITELY}{WHEN} (?:did|was|were|have|has|had) ")
SECOND_QUESTION = re.compile(r"[?.!] |\band (?:what|which|who|why|how)\b")


def read_wording(question: str) -> Wording:
    text = " ".join(question.lower().replace("\u2019", "'").split()).rstrip("?.! ")
    scope = next((scope for scope, pattern in SCOPES if re.search(pattern, text)), Scope.UNSTATED)
    if not SECOND_QUESTION.search(text):
        if sighting := SIGHTING.match(text):
            thing = sighting["thing"]
            where = "where" in text[: sighting.start("thing")]
            follow_up = f"Where is {thing}?" if where else ""
            return _is_there(scope, thing)._replace(from_evidence=True, follow_up=follow_up)
        if EVENT.match(text):
            return Wording(scope, from_evidence=True)
    if not YES_OR_NO.match(text) or OPEN_ENDED.search(text):
        return Wording(scope)
    if sought := SOUGHT.match(text):
        return _is_there(scope, sought["thing"])
    return Wording(scope, prompt=f"{question.strip()}\n{BARE_ANSWER}")


def _is_there(scope: Scope, thing: str) -> Wording:
    """Asked "did you see", a small model denies having eyes or plays along, whatever it sees."""
    return Wording(scope, thing, f"Is there {thing} in the video?\n{BARE_ANSWER}")
