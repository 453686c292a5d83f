"""Questions as operators put them."""

import json
import math
import random
from datetime import datetime, timedelta

import pytest

from frameblend_ros.questions.plan import Kind
from frameblend_ros.questions.planner import plan_of, thing_named
from frameblend_ros.questions.times import Clock, NoWallClock

BEGAN = datetime(2027, 3, 9, 7, 30)
NOW = 30 * 3600  # 13:30 on the next day


def clock(now=NOW, began=BEGAN):
    wall_now = began and began + timedelta(seconds=now)
    return Clock(now, wall_now, lambda moment: (moment - began).total_seconds())


def hours(count):
    """Mission seconds at this many hours after the first day's midnight."""
    return (count - 7.5) * 3600


@pytest.mark.parametrize(
    "question, kind, name",
    [
        ("Where's the pallet jack?", Kind.WHERE, "pallet jack"),
        ("take me to the nearest watering can please", Kind.WHERE, "watering can"),
        ("Robot, wehre is teh green hose", Kind.WHERE, "green hose"),
        ("I dropped my badge on the way in. Any idea where it is?", Kind.WHERE, "badge"),
        ("I'm looking for the first aid kit", Kind.WHERE, "first-aid kit"),
        ("I need to call Sam, can you find my phone?", Kind.WHERE, "phone"),
        ("I think somebody moved the mop. Where is it?", Kind.WHERE, "mop"),
        ("stapler?", Kind.WHETHER, "stapler"),
        ("Has a forklift gone past?", Kind.WHETHER, "forklift"),
        ("Did you happen to notice a wet floor sign?", Kind.WHETHER, "wet floor sign"),
        ("Do you know if there's a trash can anywhere?", Kind.WHETHER, "trash can"),
        ("was anybody here", Kind.WHETHER, "person"),
        ("Did you see someone pushing a cart?", Kind.WHETHER, "person pushing a cart"),
        ("Was the gate shut?", Kind.CHECK, "gate"),
        ("Is the barrel rusty?", Kind.CHECK, "barrel"),
        ("Is there anything on the bench?", Kind.CHECK, "bench"),
        ("Did anyone leave a parcel?", Kind.CHECK, "person"),
        ("What colour was the driver's coat?", Kind.DESCRIBE, "driver"),
        ("What tool was on the bench?", Kind.DESCRIBE, "bench"),
        ("What does the label say?", Kind.READ, "label"),
        ("Who was that?", Kind.WHO, "person"),
        ("When did the van arrive?", Kind.WHEN, "van"),
        ("How long ago did you see the van?", Kind.AGO, "van"),
        ("How long was the van there?", Kind.DURATION, "van"),
        ("How often did you pass the gate?", Kind.VISITS, "gate"),
        ("Count the cones", Kind.COUNT, "cones"),
        ("Where can I have a rest?", Kind.DESCRIBE, None),
        ("What happened?", Kind.SUMMARY, None),
        ("anything unusual?", Kind.SUMMARY, None),
        ("Summarise the patrol.", Kind.SUMMARY, None),
        ("¿Has visto una caja de cartón?", Kind.WHETHER, "caja de cartón"),
        ("Wo ist der rote Eimer?", Kind.WHERE, "red eimer"),
        ("Où est l'échelle ?", Kind.WHERE, "échelle"),
        ("Quante persone hai visto?", Kind.COUNT, "person"),
        ("Quando viu a cadeira?", Kind.WHEN, "cadeira"),
        ("Heb je een fiets gezien?", Kind.WHETHER, "fiets"),
    ],
)
def test_the_thing_and_the_kind_of_answer(question, kind, name):
    plan = plan_of(question)
    assert (plan.kind, plan.thing and plan.thing.name) == (kind, name)


@pytest.mark.parametrize(
    "question, present",
    [
        *((q, True) for q in ("Is the van still there?", "Can you see a cone?", "Is anyone here?")),
        *((q, True) for q in ("What's this?", "¿Ves una silla ahora?", "Where are we?")),
        *(
            (q, False)
            for q in ("Was anyone here?", "Is there a cone anywhere?", "Where is it now?")
        ),
    ],
)
def test_the_present(question, present):
    assert plan_of(question, "van").present == present


@pytest.mark.parametrize(
    "words, span",
    [
        ("in the last 10 minutes", (NOW - 600, math.inf)),
        ("in the past twenty five seconds", (NOW - 25, math.inf)),
        ("in the last half hour", (NOW - 1800, math.inf)),
        ("within the last hour", (NOW - 3600, math.inf)),
        ("in the last couple of mins", (NOW - 120, math.inf)),
        ("in the last 90s", (NOW - 90, math.inf)),
        ("in the first minute", (0, 60)),
        ("between two and three minutes", (120, 180)),
        ("from 10 s to 1 min 5 s", (10, 65)),
        ("after 40 seconds", (40, math.inf)),
        ("twenty minutes ago", (NOW - 1500, NOW - 900)),
        ("since 13:00", (hours(37), math.inf)),
        ("since 14:00", (hours(14), math.inf)),
        ("between 9 and 11 am", (hours(33), hours(35))),
        ("before 8am", (-math.inf, hours(32))),
        ("this morning", (hours(24), hours(36))),
        ("yesterday", (hours(0), hours(24))),
        ("yesterday afternoon", (hours(12), hours(18))),
        ("yesterday after 3 pm", (hours(15), hours(24))),
        ("last night", (hours(18), hours(30))),
    ],
)
def test_time_phrases(words, span):
    plan = plan_of(f"Did you see a cone {words}?")
    assert (plan.kind, plan.thing.name, plan.period.within(clock())) == (Kind.WHETHER, "cone", span)


@pytest.mark.parametrize(
    "question",
    [
        "¿Viste a alguien en los últimos diez minutos?",
        "War in den letzten zehn Minuten jemand da?",
        "As-tu vu quelqu'un dans les dix dernières minutes ?",
        "Hai visto qualcuno negli ultimi 10 minuti?",
    ],
)
def test_time_phrases_in_other_languages(question):
    plan = plan_of(question)
    assert (plan.thing.name, plan.period.within(clock())) == ("person", (NOW - 600, math.inf))


@pytest.mark.parametrize("began", [BEGAN, None])
def test_minutes_and_seconds_that_fit_a_short_mission_are_its_own(began):
    short = clock(200, began)
    assert plan_of("Anyone at 1:20?").period.within(short) == (78, 82)
    assert plan_of("Anyone between 0:46 and 0:50?").period.within(short) == (46, 50)


@pytest.mark.parametrize("words", ["since 14:00", "this morning", "at 3 pm"])
def test_a_time_of_day_needs_a_wall_clock(words):
    with pytest.raises(NoWallClock):
        plan_of(f"Anyone {words}?").period.within(clock(200, None))


def test_order():
    assert plan_of("When did you first see the van?").ordinal == 1
    assert plan_of("Where did you see the van last?").ordinal == -1
    assert plan_of("What was the second visitor wearing?").ordinal == 2
    plan = plan_of("Did you see a cone after you passed the gate?")
    assert (plan.thing.name, plan.after.name, plan.before) == ("cone", "gate", None)


@pytest.mark.parametrize("question", ["What colour was it?", "when was that?", "And where?"])
def test_a_follow_up_takes_only_its_own_callers_subject(question):
    assert plan_of(question, "blue van").thing.name == "blue van"
    assert plan_of(question).thing is None
    assert plan_of("What colour was the gate?", "blue van").thing.name == "gate"


def test_a_question_may_name_further_things():
    either = plan_of("Did you see a dog or a cat?")
    assert (either.kind, either.either, either.others[0].name) == (Kind.WHETHER, True, "cat")
    assert [thing.name for thing in plan_of("Did anyone drop a glove?").others] == ["glove"]
    assert plan_of("Is the door open or shut?").others == ()
    assert plan_of("Was the cup on a table?").others == ()


def test_a_name_for_find_is_kept_whole():
    assert thing_named("the Drive Belt").name == "drive belt"
    assert thing_named("a man with a ladder")[2:] == ("man", "ladder")


def test_any_jumble_of_words_gets_a_plan():
    words = """where is the a it and , ? . 's red person first last second minute ago at 1:20 99:99
    0 9999999999999 pm between after before since yesterday cone of with carrying can I
    what how many    dónde de {} - half"""
    for seed in range(3000):
        jumble = random.Random(seed)
        text = " ".join(jumble.choices(words.split(), k=jumble.randint(1, 9)))
        plan = plan_of(text, "van")
        assert plan.thing is None or plan.thing.name.split(), text
        assert not any(map(math.isnan, plan.period.within(clock()) if plan.period else ())), text


def test_every_openeqa_question_gets_a_plan(test_data):
    lines = (test_data / "openeqa_questions.jsonl").read_text().splitlines()
    plans = [plan_of(json.loads(line)["question"]) for line in lines]
    assert sum(plan.thing is not None for plan in plans) > 0.75 * len(plans) > 1000
