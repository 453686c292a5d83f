"""What a clause's small words say about the kind of answer, and about the time."""

from frameblend_ros.questions.clauses import Clause
from frameblend_ros.questions.naming import (
    ABSTRACT,
    ORDINALS,
    Phrase,
    thing_at,
)
from frameblend_ros.questions.plan import Kind, Plan
from frameblend_ros.questions.words import (
    ADVERBS,
    AUXILIARIES,
    COMMANDS,
    MARKS,
    PREPOSITIONS,
    PRESENT_AUXILIARIES,
    PRONOUNS,
    QUESTION_WORDS,
    SEEING,
    SMALL_WORDS,
    VERBS,
)

# Words that add nothing to "was it there?".
IDLE = (SMALL_WORDS - VERBS - PREPOSITIONS) | SEEING | ABSTRACT | MARKS | set(ORDINALS)
IDLE |= {"in", "at", "of", "by", "across", "around", "past", "to", "on", "for", "be", "along"}
IDLE |= {"sign", "signs", "know", "tell", "remember", "check", "go", "went", "gone", "walk"}
IDLE |= {
    "walked",
    "run",
    "into",
    "bump",
    "bumped",
    "catch",
    "during",
    "drive",
    "happen",
    "appear",
    "appeared",
    "enter",
    "entered",
    "visit",
    "visited",
}
NOW = ("now", "still", "currently", "presently", "current", "at present", "at the moment", "ahead")
NEARBY = (
    "in view",
    "in sight",
    "of you",
    "around you",
    "near you",
    "here",
    "visible",
    "this",
    "these",
)
LOOKING = (
    "can you see",
    "do you see",
    "are you looking",
    "are you seeing",
    "you can see",
    "see you",
    "what you see",
)
HAPPENING = ("happened", "happen", "summarise", "summarize", "summary", "overview", "recap")
JUDGING = ("unusual", "strange", "odd", "suspicious", "incident", "incidents", "wrong")
JOURNEY = (
    "mission",
    "video",
    "recording",
    "tour",
    "trip",
    "patrol",
    "route",
    "shift",
    "everything",
)
READING = ("written", "say", "says", "said", "text", "read", "printed", "serial", "plate number")


def is_a_list(clause: Clause) -> bool:
    """As in "did you see a dog or a cat?", but not "is the door open or shut?"."""
    asks_presence = bool(SEEING.intersection(clause.forms)) or clause.has("there", "any")
    inside = {
        form for phrase in clause.phrases for form in clause.forms[phrase.start : phrase.stop]
    }
    return asks_presence and clause.has("or", "and") and (IDLE | inside).issuperset(clause.forms)


def kind_of(clause: Clause, phrase: Phrase | None, has_thing: bool) -> Kind:
    has = clause.has
    first = next((form for form in clause.forms if form in QUESTION_WORDS - {"if", "whether"}), "")
    if phrase and first in ("which", "who", "where", "when") and clause.opening in AUXILIARIES:
        first = first if clause.forms.index(first) < phrase.start else ""  # a relative clause
    if not has_thing and _wants_an_outline(clause):
        return Kind.SUMMARY
    if has("how many times", "how often", "how many visits", "number of times", "how many of time"):
        return Kind.VISITS
    if has("how long ago", "how long since", "how long has it been", "ago how much"):
        return Kind.AGO
    if has("how long", "how much time", "how many second", "how many minute") and not has(
        "long is"
    ):
        return Kind.DURATION
    if has("how many", "count the", "count person", "the number of"):
        return Kind.COUNT
    if first == "when" or has("what time did", "what time was the", "at what time"):
        return Kind.WHEN
    if first == "where" or has("which way", "how do i get to", "location of"):
        return Kind.WHERE if has_thing else Kind.DESCRIBE
    if first in ("who", "whose") or (has("name") and has("person")):
        return Kind.WHO
    if has(*READING) and has_thing and (first or has("read")):
        return Kind.READ
    if has_thing and not first and is_a_list(clause):
        return Kind.WHETHER
    if first or has("describe", "tell me about") or (has("or") and not has("or not")):
        return Kind.DESCRIBE
    if not has_thing:
        return Kind.CHECK if clause.opening in AUXILIARIES else Kind.DESCRIBE
    if has(
        *COMMANDS - {"go", "drive", "get"}, "looking for", "go to", "drive to", "get me"
    ) and not has("did", "have", "was"):
        return Kind.WHERE
    if clause.opening in COMMANDS or has("i need", "i want", "i lost", "head to"):
        return Kind.WHERE
    return Kind.WHETHER if _asks_only_if_it_was_there(clause, phrase) else Kind.CHECK


def _wants_an_outline(clause: Clause) -> bool:
    has = clause.has
    if has(*NOW, "happening", "last thing") and not has(*JUDGING):
        return False
    saw = has("you see", "you seen", "you saw", "you notice", "you observe", "you been", "seen")
    open_ended = has("what", "anything", "where", "everything") and not has(
        "do you", "can you see", "what you see"
    )
    return has(*HAPPENING, *JUDGING) or (saw and open_ended) or (has("describe") and has(*JOURNEY))


def _asks_only_if_it_was_there(clause: Clause, phrase: Phrase | None) -> bool:
    """Otherwise it says something of the thing, which the model must check."""
    if phrase is None:
        return IDLE.issuperset(clause.forms) and clause.forms[-1] not in ("on", "off")
    lead = clause.forms[: phrase.start]
    if {"anything", "something", "objects", "things", "items", "room", "space"}.intersection(lead):
        return False  # "is there anything on the desk?"
    rest = clause.forms[phrase.start + len(thing_at(clause.sentence, phrase, True).name.split()) :]
    rest = clause.forms[phrase.stop :] if "the" in lead[-1:] else rest
    if IDLE.issuperset(rest) and rest[-1:] not in (["on"], ["off"]):
        return True
    # Where it was is not checked, so the answer names only the thing.
    somewhere = rest[0] in PREPOSITIONS | SEEING | ADVERBS | PRONOUNS and len(rest) > 1
    return somewhere and clause.forms[phrase.start] == "person" and len(clause.phrases) < 3


def is_about_the_present(clause: Clause, plan: Plan) -> bool:
    if (
        plan.period
        or plan.before
        or plan.after
        or plan.kind in (Kind.SUMMARY, Kind.AGO, Kind.VISITS, Kind.WHEN, Kind.DURATION)
    ):
        return False
    if clause.has("right now", "just now", "last thing"):
        return True
    if plan.past or clause.has("anywhere", "somewhere", *(f"this {word}" for word in JOURNEY)):
        return False
    if plan.kind is Kind.WHERE:
        return False  # the answer gives the last sighting anyway
    if clause.has("this room", "this house", "this building") and not clause.has(*NOW):
        return False
    if clause.has(*NOW, *NEARBY, *LOOKING, "where are we", "where are you", "where am i"):
        return True
    if plan.thing is None:
        return clause.has("is that", "are those", "happening", "going on")
    # People come and go, so "is anyone there?" is not about an hour ago.
    people = plan.thing.name.startswith("person") and clause.opening != "what"
    return (
        people and bool(PRESENT_AUXILIARIES.intersection(clause.forms) & {"is", "are"})
    ) or clause.has("is that")


def ordinal_of(clause: Clause, phrase: Phrase | None) -> int:
    if clause.has("most recently", "most recent"):
        return -1
    for place, form in enumerate(clause.forms):
        following = clause.forms[place + 1 : place + 2]
        of_thing = phrase is not None and place == phrase.start - 1
        of_sighting = not following or following[0] in SEEING | PREPOSITIONS | {
            "time",
            "thing",
            "visible",
        }
        if form in ORDINALS and (of_thing or of_sighting):
            return ORDINALS[form]
    return 0
