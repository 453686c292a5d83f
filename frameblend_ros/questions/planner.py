"""Turns a question into a Plan: the thing, the time and the kind of answer."""

import enum
from dataclasses import dataclass, replace
from itertools import pairwise

from frameblend_ros.questions.naming import (
    ABSTRACT,
    ORDINALS,
    Phrase,
    Thing,
    is_participle,
    name_of,
    phrases,
    thing_at,
)
from frameblend_ros.questions.things import CATEGORIES
from frameblend_ros.questions.times import Period, cut_period
from frameblend_ros.questions.words import (
    ADVERBS,
    AUXILIARIES,
    BACK_REFERENCES,
    COMMANDS,
    DETERMINERS,
    MARKS,
    PAST_AUXILIARIES,
    PREPOSITIONS,
    PRESENT_AUXILIARIES,
    PRONOUNS,
    QUESTION_WORDS,
    SEEING,
    SMALL_WORDS,
    VERBS,
    Sentence,
    read_words,
)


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
    either: bool = False  # or in its place
    period: Period | None = None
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


MAX_THINGS = 4  # that one question looks for
ASKING = AUXILIARIES | QUESTION_WORDS | COMMANDS | {"any", "tell", "describe", "looking", "count"}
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
ARRIVING = ("arrive", "arrived", "appear", "appeared", "enter", "entered", "come in", "show up")
LEAVING = ("leave", "left", "disappear", "go away", "gone")
READING = ("written", "say", "says", "said", "text", "read", "printed", "serial", "plate number")


class Clause:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.forms = [word.form for word in sentence.words]
        self.phrases = [self._trimmed(p) for p in phrases(self.forms, sentence.language)]
        self.opening = next((form for form in self.forms if form in ASKING), "")

    def has(self, *wordings: str) -> bool:
        text = f" {' '.join(self.forms)} "
        return any(f" {wording} " in text for wording in wordings)

    def subject(self) -> Phrase | None:
        """The thing that the question takes to be there, ahead of one that it asks for."""
        if self._asks_for_a_means():
            return None
        given = [phrase for phrase in self.phrases if not self._is_asked_for(phrase)]
        others = [p for p in given if self.forms[p.start : p.stop] != ["robot"]]  # may be ourselves
        kinds = [p for p in self.phrases if self.forms[p.stop - 1].removesuffix("s") in CATEGORIES]
        return next(iter(others or given or kinds), None)

    def refers_back(self) -> bool:
        """Whether "it" or the like comes before any name."""
        subject = self.subject()
        lead = self.forms[: subject.start] if subject else self.forms
        if self.has("is it", "was it") and subject and self.sentence.language != "en":
            return False
        back = BACK_REFERENCES.intersection(lead) or self.has("was that")
        return bool(back) and not self.has("there")

    def _is_asked_for(self, phrase: Phrase) -> bool:
        """As in "what fruit", and "what kind of trousers"."""
        if self.forms[: phrase.start][-1:] == ["colour"]:  # "what colour coat did he wear?"
            return False
        lead = [f for f in self.forms[: phrase.start + 1] if f not in ABSTRACT and f != "of"]
        lead = lead if self.forms[phrase.start] in ABSTRACT else lead[:-1]
        return bool(lead) and lead[-1] in ("what", "which") and not self.has("what of")

    def _asks_for_a_means(self) -> bool:
        """In "where can I take a nap?", no noun is the thing."""
        for place, (modal, who) in enumerate(pairwise(self.forms)):
            pair = {modal, who}
            if self.forms[place + 2 : place + 3] == ["like"]:
                continue
            if pair & {"can", "could", "should", "would"} and pair & {"i", "we"}:
                if self.phrases and self.phrases[0].stop < place and self.has("there", "any"):
                    return False  # "is there a cloth that I could use?"
                return not {"find", "get", "see", "locate"}.intersection(
                    self.forms[place + 2 : place + 3]
                )
        return self.has("can be used")

    def _trimmed(self, phrase: Phrase) -> Phrase:
        """Leave out a last word that can only be the verb, or what is said of the thing."""
        start, stop = phrase
        while (
            self.forms[start] in ABSTRACT
            and self.forms[start - 1 : start] in (["what"], ["which"])
            and stop - start > 1
        ):
            start += 1
        if stop - start < 2 or self.sentence.language != "en" or self.forms[stop - 2] == "'s":
            return Phrase(start, stop)
        lead = [form for form in self.forms[:start] if form not in DETERMINERS | ADVERBS]
        rest = [form for form in self.forms[stop:] if form not in MARKS]
        has_verb = any(form in VERBS or is_participle(form) for form in rest)
        lacks_verb = (
            lead[-1:] in (["do"], ["does"], ["did"]) and not has_verb and "have" not in rest
        )
        lacks_state = lead in (["is"], ["are"], ["was"], ["were"]) and rest[:1] in ([], ["or"])
        # "The cloth the robot folds", "the ball that the player kicks"
        takes_object = (
            bool(rest)
            and rest[0] in DETERMINERS
            and self.forms[stop - 1].endswith("s")
            and not lead
        )
        return Phrase(start, stop - (lacks_verb or lacks_state or takes_object))


def plan_of(question: str, subject: str = "") -> Plan:
    """`subject` is what "it" means, if the question itself does not say."""
    sentence, period = cut_period(read_words(question))
    sentence, anchors = _cut_anchors(sentence)
    clauses = _clauses(sentence)
    asked = _the_question(clauses)
    source, phrase = _where_the_thing_is_named(asked, clauses)
    follows_up = bool(subject) and phrase is None and (asked.refers_back() or _is_bare(asked))
    kind = _kind(asked, phrase if source is asked else None, bool(phrase) or follows_up)
    thing = thing_named(subject) if follows_up else None
    if phrase and kind is not Kind.SUMMARY:
        if kind in (Kind.DESCRIBE, Kind.CHECK, Kind.WHO):
            phrase = _owner(source, phrase)
        takes_event = kind in (Kind.WHETHER, Kind.WHERE, Kind.WHEN, Kind.AGO, Kind.VISITS)
        thing = thing_at(source.sentence, phrase, takes_event and not asked.has("did you see the"))
    if kind is Kind.WHO and thing is None:
        thing = Thing("person")
    past = bool(set(asked.forms) & (PAST_AUXILIARIES | {"saw", "seen", "ever", "earlier", "came"}))
    glossed = thing and (follows_up or source is not asked or sentence.language != "en")
    ordinal = _ordinal(asked, phrase if source is asked else None)
    plan = Plan(kind, thing, period=period, past=past, **anchors)
    return replace(
        plan,
        present=_is_about_the_present(asked, plan),
        insists_on_now=asked.has(*NOW),
        has_setting=len(asked.phrases) > 1,
        at_length=Clause(sentence).has("describe", "explain", "tell me about", "list", "detail"),
        others=_others(asked, phrase)
        if phrase and source is asked and kind in (Kind.WHETHER, Kind.CHECK)
        else (),
        either=asked.has("or"),
        ordinal=ordinal,
        ending=asked.has(*LEAVING) or not (ordinal > 0 or asked.has(*ARRIVING)),
        passing=asked.has("passed", "came", "come", "went", "go", "drove")
        or bool(thing and thing.name in ("person", "man", "men", "woman", "women")),
        gloss=_gloss(asked, phrase if source is asked else None) if glossed else "",
        asks_to_judge=kind is Kind.SUMMARY and asked.has(*JUDGING),
    )


def thing_named(text: str) -> Thing:
    """A bare name, as `find` is given it. All of it is kept, bar a leading article."""
    sentence = read_words(text)
    forms = [word.form for word in sentence.words]
    start = next((i for i, form in enumerate(forms) if form not in DETERMINERS), 0)
    stop = len(forms) - (len(forms) > start + 1 and forms[-1] in MARKS)
    first = next(iter(phrases(forms, sentence.language)), None)
    event = thing_at(sentence, first, with_event=True) if first else Thing("")
    return event._replace(name=name_of(sentence, Phrase(start, stop)), language=sentence.language)


def _others(clause: Clause, subject: Phrase) -> tuple[Thing, ...]:
    """Further things that the question does not take for granted: "did anyone drop a glove?"."""
    event = thing_at(clause.sentence, subject, with_event=True)
    return tuple(
        thing
        for phrase in clause.phrases[:MAX_THINGS]
        if phrase.start > subject.stop
        and clause.forms[phrase.start - 1] in ("a", "any", "or", "and")
        and (thing := thing_at(clause.sentence, phrase, with_event=False)).name != event.companion
        and (clause.forms[phrase.start - 1] in ("a", "any") or _is_a_list(clause))
    )


def _is_a_list(clause: Clause) -> bool:
    """As in "did you see a dog or a cat?", but not "is the door open or shut?"."""
    asks_presence = bool(SEEING.intersection(clause.forms)) or clause.has("there", "any")
    inside = {
        form for phrase in clause.phrases for form in clause.forms[phrase.start : phrase.stop]
    }
    return asks_presence and clause.has("or", "and") and (IDLE | inside).issuperset(clause.forms)


def _gloss(clause: Clause, phrase: Phrase | None) -> str:
    forms = list(clause.forms)
    if phrase:
        forms[phrase.start : phrase.stop] = ["{}"]
    else:
        at = next((i for i, form in enumerate(forms) if form in {*BACK_REFERENCES, "that"}), None)
        forms = (
            [*forms, "is", "the", "{}"]
            if at is None
            else [*forms[:at], "the", "{}", *forms[at + 1 :]]
        )
    return " ".join(forms).capitalize().replace("colour", "color") + "?"


def _cut_anchors(sentence: Sentence) -> tuple[Sentence, dict]:
    """Take out "before the sofa" and "after you saw the door"."""
    anchors = {}
    for side in ("before", "after"):
        forms = [word.form for word in sentence.words]
        if side not in forms[1:]:
            continue
        at = forms.index(side, 1)
        phrase = next((p for p in phrases(forms, sentence.language) if p.start > at), None)
        if phrase and not MARKS.intersection(forms[at : phrase.start]) and "i" not in forms[at:]:
            anchors[side] = thing_at(sentence, phrase, with_event=False)
            end = next((i for i in range(phrase.stop, len(forms)) if forms[i] in MARKS), len(forms))
            sentence = sentence._replace(words=sentence.words[:at] + sentence.words[end:])
    return sentence, anchors


def _clauses(sentence: Sentence) -> list[Clause]:
    parts: list[list] = [[]]
    following = [word.form for word in sentence.words[1:]]
    for word, after in zip(sentence.words, [*following, ""], strict=False):
        joins = word.form in ("and", "but", "so") and after in ASKING | {"i"}
        if word.form in MARKS or (joins and not {w.form for w in parts[-1]} <= QUESTION_WORDS):
            parts.append([])
        else:
            parts[-1].append(word)
    return [Clause(sentence._replace(words=words)) for words in parts if words] or [
        Clause(sentence)
    ]


def _the_question(clauses: list[Clause]) -> Clause:
    """The first that opens as a question or an order does. A story may come before it."""

    def rank(clause: Clause) -> int:
        first = next((form for form in clause.forms if form not in ADVERBS), "")
        if first in ASKING - {"if"} and clause.forms[:2] != ["when", "you"]:
            return 2
        return bool(QUESTION_WORDS.intersection(clause.forms) - {"if"} or clause.has("looking for"))

    return max(
        clauses, key=lambda clause: (rank(clause), bool(clause.subject()) and not rank(clause))
    )


def _where_the_thing_is_named(asked: Clause, clauses: list[Clause]) -> tuple[Clause, Phrase | None]:
    if asked.refers_back() or _is_bare(asked):
        earlier = clauses[: clauses.index(asked)]
        for clause in (*reversed(earlier), *clauses[len(earlier) + 1 :]):
            if clause.phrases and clause.forms != ["robot"]:
                verb = next((i for i, form in enumerate(clause.forms) if form in VERBS), 0)
                objects = [phrase for phrase in clause.phrases if phrase.start > verb]
                return clause, (objects or clause.phrases)[0]
        return asked, None
    return asked, asked.subject()


def _is_bare(clause: Clause) -> bool:
    """As in "where?", "how many?" and "what colour?"."""
    words = QUESTION_WORDS | {"and", "many", "long", "ago", "times", "time", "colour", "exactly"}
    return bool(clause.forms) and words.issuperset(clause.forms)


def _owner(clause: Clause, phrase: Phrase) -> Phrase:
    """To describe "the driver's coat", there must first be a driver."""
    words = clause.forms[phrase.start : phrase.stop]
    lead = clause.forms[max(0, phrase.start - 1) : phrase.start]
    if "'s" in words[1:] and set(lead) & {"the", "a", *ORDINALS}:
        return Phrase(phrase.start, phrase.start + words.index("'s", 1))
    if clause.forms[phrase.stop : phrase.stop + 2] == ["of", "the"]:  # "the lid of the box"
        owner = next((p for p in clause.phrases if p.start == phrase.stop + 2), phrase)
        return phrase if clause.forms[owner.stop - 1].endswith(("room", "house")) else owner
    return phrase


def _kind(clause: Clause, phrase: Phrase | None, has_thing: bool) -> Kind:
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
    if has_thing and not first and _is_a_list(clause):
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


def _is_about_the_present(clause: Clause, plan: Plan) -> bool:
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


def _ordinal(clause: Clause, phrase: Phrase | None) -> int:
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
