"""Finds the noun phrases of a question. Whatever is not a small word is part of a name."""

from typing import NamedTuple

from frameblend_ros.questions.things import PEOPLE
from frameblend_ros.questions.words import (
    AUXILIARIES,
    BACK_REFERENCES,
    COLOURS,
    DETERMINERS,
    MARKS,
    PRONOUNS,
    QUESTION_WORDS,
    SMALL_WORDS,
    VERBS,
    Sentence,
    word_set,
)

# Nouns that no camera could be asked to find.
ABSTRACT = word_set(
    """colour shape kind type sort size material brand make model number name time times thing
    things object objects item items stuff anything something everything nothing view sight
    trace place places spot location position way direction side front top bottom middle center
    centre end corner edge video footage recording mission tour trip patrol route shift scene
    scenes weather moment purpose idea chance summary overview point room area space rooms
    surroundings visit visits incident incidents start beginning answer question style pattern
    text lap function functions image images frames feature features part parts state
    condition"""
)
COMPOUNDING = word_set("room area space point top spot")  # as in "living room"
PARTITIVES = word_set("sign signs picture photo image piece pair lot")
PARTITIVES |= {"stack", "pile", "row", "set", "bunch", "group", "couple"}
_NTH = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ORDINALS = {word: place for place, word in enumerate(_NTH.split(), 1)} | {"last": -1, "latest": -1}
ORDINALS |= {f"{n}{end}": n for n in range(1, 100) for end in ("st", "nd", "rd", "th")}
NOT_PARTICIPLES = word_set(
    """building ceiling painting drawing railing
    ring king string spring wing swing sling thing
    clothing bedding lighting packaging scaffolding shelving awning opening landing crossing
    piping wiring tubing casing housing flooring fencing stocking earring dumpling pudding bed
    shed sled seed weed moped red"""
)
IRREGULAR = word_set(
    """cut built thrown blown lit drawn worn torn stuck spilt meant hidden shown fallen"""
)
NOUNS_IN_LY = ("fly", "ply", "elly", "olly", "lily", "family", "assembly")
STATES = word_set(
    """open shut empty full clean dirty upside broken asleep awake wet dry free clear tidy"""
)
# These are verbs, unless they are part of a name: "a coat stand", "the leaves".
ALSO_NOUNS = word_set("stand stands leaves can drive guide lead notice head")


class Thing(NamedTuple):
    name: str
    language: str = "en"
    # The parts of an event, such as "man carrying a ladder".
    subject: str = ""
    companion: str = ""


class Phrase(NamedTuple):
    start: int
    stop: int


def phrases(forms: list[str], language: str) -> list[Phrase]:
    """The runs of words that could name something in view, in order."""
    found = []
    start = 0
    while start < len(forms):
        stop = start
        while stop < len(forms) and _continues(forms, start, stop, language):
            stop += 1
        if stop > start and _is_concrete(forms, start, stop):
            found.append(Phrase(start, stop))
        start = max(stop, start + 1)
    return found


def is_participle(form: str) -> bool:
    return form in IRREGULAR or (form.endswith(("ing", "ed")) and form not in NOT_PARTICIPLES)


def name_of(sentence: Sentence, phrase: Phrase) -> str:
    """Joining words in other languages stay as typed: "sac a dos"."""
    words = sentence.words[phrase.start : phrase.stop]
    keeps_form = (*COLOURS, "person")
    text = " ".join(word.form if word.form in keeps_form else word.typed for word in words)
    return text.replace(" 's", "'s")


def thing_at(sentence: Sentence, phrase: Phrase, with_event: bool) -> Thing:
    """`with_event` takes in what the thing is doing or carrying: "someone walking a dog"."""
    forms = [word.form for word in sentence.words]
    link = forms[phrase.stop] if phrase.stop < len(forms) else ""
    stop = phrase.stop
    companion = ""
    wears = forms[phrase.start] in PEOPLE and forms[phrase.stop : phrase.stop + 2] == ["in", "a"]
    if with_event and sentence.language == "en" and (link == "with" or wears or _is_activity(link)):
        stop += _is_activity(link)
        following = next((p for p in phrases(forms, "en") if p.start > phrase.stop), None)
        if following and DETERMINERS.issuperset(forms[phrase.stop + 1 : following.start]):
            stop = following.stop
            companion = name_of(sentence, following)
    subject = name_of(sentence, phrase) if stop > phrase.stop else ""
    return Thing(
        name_of(sentence, Phrase(phrase.start, stop)), sentence.language, subject, companion
    )


def _is_activity(form: str) -> bool:
    return form.endswith("ing") and is_participle(form) and form not in SMALL_WORDS


def _continues(forms: list[str], start: int, at: int, language: str) -> bool:
    form = forms[at]
    before = forms[at - 1] if at else ""
    after = forms[at + 1] if at + 1 < len(forms) else "."
    if form in MARKS or form in ORDINALS or form[0].isdigit() or form == "-":
        return False
    if at > start and (
        (before == "person" and form != "'s") or (before in ABSTRACT and form == "person")
    ):
        return False
    if at > start and form in ABSTRACT and before.endswith("s") and before != "'s":
        return False
    if form == "and":
        return at > start and before in COLOURS and after in COLOURS
    if language != "en" and form in ("of", "to"):
        return at > start and _is_plain(after) and before not in ABSTRACT
    if form in ALSO_NOUNS:
        verbal = after in PRONOUNS | VERBS or before.endswith("s") or before in QUESTION_WORDS
        return (at > start or before in DETERMINERS) and not verbal
    if form in SMALL_WORDS:
        # "The back door", "the left shelf"
        return form in ("back", "left", "right") and before in DETERMINERS and _is_plain(after)
    if language != "en":
        return True
    if (
        form.endswith("ly")
        and not form.endswith(NOUNS_IN_LY)
        and not (_is_plain(after) and before in DETERMINERS)
    ):
        return False
    if form in STATES or is_participle(form):  # it leads a name, or is said of one
        leads = (_is_plain(after) or after in ALSO_NOUNS) and after not in STATES
        if at == start:
            return leads and before not in AUXILIARIES | BACK_REFERENCES | {"person"}
        return leads and (before in COLOURS or (form.endswith("ing") and _ends_compound(forms, at)))
    return at > start or before not in PRONOUNS - {"me", "us", "there"} | {"person"}


def _ends_compound(forms: list[str], at: int) -> bool:
    """ "A big vending machine" has an adjective before it, and "a man eating lunch" a noun."""
    return forms[at - 1] in ("big", "small", "large", "little", "old", "new", "wooden", "metal")


def _is_plain(form: str) -> bool:
    return form not in SMALL_WORDS and form not in MARKS and form[0].isalpha()


def _is_concrete(forms: list[str], start: int, stop: int) -> bool:
    words = forms[start:stop]
    takes_object = set(forms[stop : stop + 1]) & {"the", "a", "my", "any", "it", "them", "me"}
    if forms[:start][-2:] in (["something", "to"], ["anything", "to"], ["place", "to"]):
        return False
    if len(words) == 1 and takes_object and not DETERMINERS.intersection(forms[:start][-1:]):
        return words == ["person"]  # any other is a verb that the lists lack
    if words[-1] in PARTITIVES and forms[stop : stop + 1] == ["of"]:
        return False
    if words[-1] in ABSTRACT:
        return words[-1] in COMPOUNDING and not {*ABSTRACT, *COLOURS}.issuperset(words)
    return words == ["orange"] or not {*COLOURS, "and", "'s"}.issuperset(words)
