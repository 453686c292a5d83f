"""Mission time and the time of day, across restarts and clocks that are set."""

from dataclasses import replace

import pytest
from tiny_models import frames

SECOND = 10**9
NOON = 1_800_000_000
DAY = 86400


def show(engine, walls, first=0, stamp=5):
    """A frame every 2 s, on a camera whose stamps count from its boot."""
    for i, (frame, wall) in enumerate(zip(frames(len(walls), first), walls, strict=True)):
        engine.observe(
            replace(frame, t=2 * i, stamp_ns=(stamp + 2 * i) * SECOND, wall_ns=wall * SECOND)
        )


def times(engine):
    timeline = engine.mission.timeline
    return [(timeline[i].t, timeline[i].wall_ns // SECOND - NOON) for i in range(len(timeline))]


@pytest.mark.parametrize("stamp", [0, 5, 40])
def test_time_switched_off_is_a_gap_whatever_the_stamps_say(make_engine, tmp_path, stamp):
    with make_engine(mission_dir=tmp_path) as engine:
        show(engine, [NOON, NOON + 2])
    engine = make_engine(mission_dir=tmp_path)
    show(engine, [NOON + DAY, NOON + DAY + 2], first=2, stamp=stamp)
    assert times(engine) == [(0, 0), (2, 2), (DAY, DAY), (DAY + 2, DAY + 2)]
    assert engine.ask("Describe it.").coverage.gaps == ((2, DAY),)


@pytest.mark.parametrize("wall", [0, 9, NOON - DAY, NOON + 3650 * DAY])
def test_a_restart_on_a_wrong_clock_is_still_a_gap_and_deletes_nothing(make_engine, tmp_path, wall):
    with make_engine(mission_dir=tmp_path) as engine:
        show(engine, [NOON, NOON + 2])
    engine = make_engine(mission_dir=tmp_path, keep_days=0.01)
    show(engine, [wall] * 2, first=2)
    assert [t for t, _ in times(engine)] == [0, 2, 4, 6]
    assert engine.ask("Describe it.").coverage.gaps == ((2, 4),)


@pytest.mark.parametrize("wrong", [9, NOON - 400 * DAY, NOON + 400 * DAY])
def test_setting_the_clock_redates_the_run_and_does_not_stretch_it(make_engine, tmp_path, wrong):
    with make_engine(mission_dir=tmp_path, keep_days=0.01) as engine:
        show(engine, [wrong, wrong + 2, NOON + 4, NOON + 6])
    assert times(make_engine(mission_dir=tmp_path)) == [(0, 0), (2, 2), (4, 4), (6, 6)]


def test_a_gap_gets_its_length_once_the_clock_is_set(make_engine, tmp_path):
    with make_engine(mission_dir=tmp_path) as engine:
        show(engine, [NOON])
    engine = make_engine(mission_dir=tmp_path, keep_days=0.01)
    show(engine, [9, 11, NOON + DAY + 4, NOON + DAY + 6], first=1)
    assert times(engine) == [(0, 0), *((DAY + i, DAY + i) for i in (0, 2, 4, 6))]
