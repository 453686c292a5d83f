import math
import random
from fractions import Fraction
from itertools import pairwise

import pytest
from made_recordings import SECOND, START, TYPES, image, numbered

from frameblend_ros.camera.sampler import Sampler, cdr_stamp_ns


def sample(sampler, stamps, received=None, broken=()):
    """Offer frames, by default received one a second, and return the times taken."""
    taken = []
    for i, stamp in enumerate(stamps):
        moment = sampler.offer(
            round(stamp * SECOND), round((received[i] if received else i) * SECOND)
        )
        if moment and i not in broken:
            sampler.take(moment)
            taken.append(moment.t)
    return taken


@pytest.mark.parametrize("seed", range(10))
def test_the_first_frame_of_each_period_is_taken(seed):
    rng = random.Random(seed)
    fps = rng.choice([Fraction(1, 2), Fraction(3), Fraction(7, 10), Fraction(60)])
    times = [0, *sorted(Fraction(ms, 1000) for ms in rng.sample(range(1, 200_000), 2000))]
    firsts = {math.floor(t * fps): t for t in reversed(times)}
    taken = sample(Sampler(float(fps)), [1000 + t for t in times], times)
    assert taken == [float(t) for t in sorted(firsts.values())]


def test_periods_do_not_drift():
    times = [Fraction(i * 1001, 30000) for i in range(18000)]
    assert len(sample(Sampler(0.5), [5 + t for t in times], times)) == 301
    thirds = [Fraction(i, 3) for i in range(300)]
    assert len(sample(Sampler(3), [5 + t for t in thirds], thirds)) == 300


def test_a_broken_frame_leaves_its_period_to_the_next():
    assert sample(Sampler(0.25), range(100, 110), broken={4}) == [0, 5, 8]


def test_fps_changes_from_the_last_frame_taken():
    sampler = Sampler(0.2)
    assert sample(sampler, range(100, 107)) == [0, 5]
    sampler.fps = 0.5
    assert sample(sampler, range(107, 112), range(7, 12)) == [7, 9, 11]


@pytest.mark.parametrize(
    ("stamps", "segments"),
    [
        ([0] * 8, 1),
        ([55] * 8, 1),
        ([50, 51, 51, 51, 54, 55, 0, 57], 1),
        ([0, 200, 201, 202, 203, 204, 205, 206], 2),
        ([50, 51, 52, 53, 50, 51, 52, 53], 2),
        ([50, 51, 52, 9e8, 9e8 + 1, 7, 8, 9], 3),
    ],
)
def test_sampling_goes_on_whatever_the_stamps_do(stamps, segments):
    sampler = Sampler(0.5)
    assert sample(sampler, stamps) == [0, 2, 4, 6]
    assert (sampler.segments, sampler.dropped_stamps) == (segments, 0)


def test_stamps_rule_when_a_bag_plays_fast_or_the_camera_pauses():
    assert sample(Sampler(0.5), [0, 2, 4, 60], [0, 0.01, 0.02, 0.03]) == [0, 2, 4, 60]
    assert sample(Sampler(0.5), [10, 1010], [0, 1000]) == [0, 1000]


def test_setting_the_computers_clock_does_not_stretch_the_mission():
    sampler = Sampler(1)
    sampler.take(sampler.offer(START, 0))
    sampler.clock_step_ns = 60 * SECOND
    assert sampler.offer(START + 61 * SECOND, SECOND).t == 1


def test_a_small_step_back_is_dropped_and_counted():
    sampler = Sampler(60)
    assert sample(sampler, [10, 11, 10.5, 12]) == [0, 1, 2]
    assert (sampler.segments, sampler.dropped_stamps) == (1, 1)


def test_a_loop_shorter_than_a_small_step_does_not_stall():
    stamps = [11] + [10 + i % 5 / 10 for i in range(200)]
    assert len(sample(Sampler(0.5), stamps, [i / 10 for i in range(201)])) >= 9


@pytest.mark.parametrize("seed", range(10))
def test_the_clock_never_steps_back(seed):
    rng = random.Random(seed)
    stamps = [rng.choice([0, 5, i / 9, i / 9 - 1, rng.uniform(0, 2e9)]) for i in range(500)]
    taken = sample(Sampler(2), stamps, [i / 9 + rng.uniform(-1, 1) for i in range(500)])
    assert len(taken) > 20
    assert all(earlier < later for earlier, later in pairwise(taken))


@pytest.mark.parametrize("little_endian", [True, False])
def test_the_stamp_is_read_from_raw_bytes(little_endian):
    message = image(numbered(0), stamp_ns=START + 123)
    cdr = bytes(TYPES.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))
    assert cdr_stamp_ns(cdr) == START + 123
    assert cdr_stamp_ns(cdr[:11]) == 0
