"""Turns a question into a Plan: the thing, the time and the kind of answer."""

from dataclasses import replace

from frameblend_ros.questions.clauses import (
    Clause,
    clauses_of,
    is_bare,
    the_question,
    where_the_thing_is_named,
)
from frameblend_ros.questions.cues import (
    JUDGING,
    NOW,
    is_a_list,
    is_about_the_present,
    kind_of,
    ordinal_of,
)
from frameblend_ros.questions.naming import (
    ORDINALS,
    Phrase,
    Thing,
    name_of,
    phrases,
    thing_at,
)
from frameblend_ros.questions.plan import Kind, Plan
from frameblend_ros.questions.setting import Names, Setting, cut_setting
from frameblend_ros.questions.things import PEOPLE
from frameblend_ros.questions.times import cut_period
from frameblend_ros.questions.words import (
    BACK_REFERENCES,
    DETERMINERS,
    MARKS,
    PAST_AUXILIARIES,
    Sentence,
    read_words,
)

MAX_THINGS = 4  # that one question looks for
ARRIVING = ("arrive", "arrived", "appear", "appeared", "enter", "entered", "come in", "show up")
LEAVING = ("leave", "left", "disappear", "go away", "gone")


def plan_of(question: str, subject: str = "", names: Names | None = None) -> Plan:
    """`subject` is what "it" means, if the question itself does not say."""
    words = read_words(question)
    sentence, setting = cut_setting(words, names or Names())
    plan = _plan_of(sentence, "" if setting.is_the_thing else subject)
    if setting.is_the_thing and plan.thing:  # "the box from the kitchen" may be anywhere
        return replace(_plan_of(words, subject), setting=Setting(camera=setting.camera))
    return replace(plan, setting=setting)


def _plan_of(sentence: Sentence, subject: str) -> Plan:
    sentence, period = cut_period(sentence)
    sentence, anchors = _cut_anchors(sentence)
    clauses = clauses_of(sentence)
    asked = the_question(clauses)
    source, phrase = where_the_thing_is_named(asked, clauses)
    follows_up = bool(subject) and phrase is None and (asked.refers_back() or is_bare(asked))
    kind = kind_of(asked, phrase if source is asked else None, bool(phrase) or follows_up)
    thing = thing_named(subject) if follows_up else None
    part = None
    if phrase and kind is not Kind.SUMMARY:
        if kind in (Kind.DESCRIBE, Kind.CHECK, Kind.WHO):
            phrase, part = _owner(source, phrase)
        takes_event = kind in (Kind.WHETHER, Kind.WHERE, Kind.WHEN, Kind.AGO, Kind.VISITS)
        thing = thing_at(source.sentence, phrase, takes_event and not asked.has("did you see the"))
    if kind is Kind.WHO and thing is None:
        thing = Thing("person")
    past = bool(set(asked.forms) & (PAST_AUXILIARIES | {"saw", "seen", "ever", "earlier", "came"}))
    glossed = thing and (follows_up or source is not asked or sentence.language != "en")
    ordinal = ordinal_of(asked, phrase if source is asked else None)
    plan = Plan(kind, thing, part=part, sought=asked.sought(), period=period, past=past, **anchors)
    return replace(
        plan,
        present=is_about_the_present(asked, plan),
        insists_on_now=asked.has(*NOW),
        has_setting=len(asked.phrases) > 1,
        at_length=Clause(sentence).has("describe", "explain", "tell me about", "list", "detail"),
        others=_others(asked, phrase)
        if phrase and source is asked and kind in (Kind.WHETHER, Kind.CHECK)
        else (),
        nearest=asked.has("nearest", "closest"),
        either=asked.has("or"),
        ordinal=ordinal,
        ending=asked.has(*LEAVING) or not (ordinal > 0 or asked.has(*ARRIVING)),
        passing=asked.has("passed", "came", "come", "went", "go", "drove")
        or bool(thing and thing.name in PEOPLE),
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
        and clause.forms[phrase.start - 2] not in ("on", "in", "at")  # surfaces are often missed
        and clause.forms[phrase.start - 1] in ("a", "any", "or", "and")
        and (thing := thing_at(clause.sentence, phrase, with_event=False)).name != event.companion
        and (clause.forms[phrase.start - 1] in ("a", "any") or is_a_list(clause))
    )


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


def _owner(clause: Clause, phrase: Phrase) -> tuple[Phrase, Thing | None]:
    """To describe "the driver's coat", there must first be a driver."""
    words = clause.forms[phrase.start : phrase.stop]
    lead = clause.forms[max(0, phrase.start - 1) : phrase.start]
    if "'s" in words[1:] and set(lead) & {"the", "a", *ORDINALS}:
        at = phrase.start + words.index("'s", 1)
        owned = Phrase(at + 1, phrase.stop)
        part = thing_at(clause.sentence, owned, with_event=False) if at + 1 < phrase.stop else None
        return Phrase(phrase.start, at), part
    if clause.forms[phrase.stop : phrase.stop + 2] == ["of", "the"]:  # "the lid of the box"
        owner = next((p for p in clause.phrases if p.start == phrase.stop + 2), phrase)
        if owner != phrase and not clause.forms[owner.stop - 1].endswith(("room", "house")):
            return owner, thing_at(clause.sentence, phrase, with_event=False)
    return phrase, None
