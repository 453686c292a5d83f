import gc
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from frameblend_ros.errors import UserError
from frameblend_ros.models.decoder import Decoder
from frameblend_ros.models.runtime import Runtime
from frameblend_ros.records import Frame, Question, Status
from frameblend_ros.service.backlog import CATCH_UP_SECONDS, Backlog, Request
from frameblend_ros.service.worker import Worker

PATIENCE = 90  # seconds; only a failing test waits this long
QUESTION = Question("What is there?", max_tokens=2)


def frame(t):
    blocks = np.random.default_rng(t).integers(0, 256, (4, 4, 3), np.uint8)
    return Frame(blocks.repeat(16, 0).repeat(16, 1), t)


def wait(done):
    pause = threading.Event()
    assert any(done() or pause.wait(0.01) for _ in range(PATIENCE * 100))


def served(events, cost):
    """Queue frames (f), questions (q) and resets (r), then serve each in `cost` seconds."""
    backlog = Backlog(100)
    names = {}
    order = []
    for now, name in enumerate(events.split()):
        if name[0] == "f":
            backlog.add_frame(job := frame(now), now / 100)
        else:
            job = Request(QUESTION if name[0] == "q" else None, queued=now / 100)
            backlog.requests.append(job)
        names[id(job)] = name, job
    now = 1
    while backlog.frames or backlog.requests:
        job = backlog.pop(now)
        order.append(names[id(job)][0])
        now += cost
        if isinstance(job, Request):
            backlog.last_reply = now
    return " ".join(order)


@pytest.mark.parametrize(
    ("events", "cost", "order"),
    [
        ("f1 f2 q1 f3", 0, "f1 f2 q1 f3"),
        ("f1 f2 f3 f4 q1", CATCH_UP_SECONDS / 2, "f1 f2 q1 f3 f4"),
        ("q1 q2 q3 f1 f2", CATCH_UP_SECONDS, "q1 f1 q2 f2 q3"),
        ("f1 f2 f3 r1 f4", CATCH_UP_SECONDS, "f1 f2 f3 r1 f4"),
        ("q1 q2 r1 f1 q3", 0, "q1 q2 r1 f1 q3"),
    ],
    ids=[
        "a question sees earlier frames",
        "unless they take long",
        "questions do not starve frames",
        "a reset waits for its mission's frames",
        "no frame slips into the old mission",
    ],
)
def test_the_order_of_work(events, cost, order):
    assert served(events, cost) == order


@pytest.fixture
def worker(tiny_settings):
    with closing(Worker(replace(tiny_settings, frame_queue=3, question_queue=2))) as worker:
        wait(lambda: worker.ready or worker.error)
        worker.observe(frame(0))
        yield worker


@pytest.fixture
def held(worker):
    """Holds the worker in mid-answer. Calling it lets go, and returns that answer."""
    began = threading.Event()
    go = threading.Event()
    reply = worker.ask(Question("Tell me all.", max_tokens=20), lambda _: began.set() or go.wait())
    assert began.wait(PATIENCE)
    yield lambda: go.set() or reply.result(PATIENCE)
    go.set()


def test_a_question_sees_the_frames_before_it_and_reports_its_wait(worker):
    worker.observe(frame(2))
    answer = worker.ask(QUESTION).result(PATIENCE)
    assert (answer.status, answer.frames, worker.stats.frames) == (Status.OK, 2, 2)
    assert answer.latency.queue_ms > 0


def test_overflow_drops_the_oldest_frames_and_counts_them(worker, held):
    for t in (2, 4, 6, 8, 10):
        worker.observe(frame(t))
    held()
    answer = worker.ask(QUESTION).result(PATIENCE)
    assert (answer.frames, answer.coverage.end, worker.backlog.frames_dropped) == (4, 10, 2)


@pytest.mark.parametrize(("text", "frames"), [("What was there?", 1), ("What do you see now?", 2)])
def test_only_a_question_about_the_past_interrupts_a_frame(worker, monkeypatch, text, frames):
    wait(lambda: worker.idle)
    monkeypatch.setattr("frameblend_ros.service.worker.QUICK_FRAME_SECONDS", 0)
    between_layers = Runtime.between_layers
    replies = []

    def asked_in_mid_frame(runtime):
        replies[:] = replies or [worker.ask(Question(text, max_tokens=2))]
        between_layers(runtime)

    monkeypatch.setattr(Runtime, "between_layers", asked_in_mid_frame)
    worker.observe(frame(2))
    wait(lambda: replies)
    answer = replies[0].result(PATIENCE)
    assert (answer.status, answer.frames) == (Status.OK, frames)
    wait(lambda: worker.idle)
    assert worker.stats.frames == 2


@pytest.mark.parametrize(
    ("text", "sampled", "frames"),
    [("What was there?", [2], 1), ("What was there?", [2, 4], 2), ("What do you see now?", [2], 2)],
)
def test_a_question_about_the_past_goes_without_one_frame_at_most(
    worker, monkeypatch, text, sampled, frames
):
    wait(lambda: worker.idle)
    monkeypatch.setattr("frameblend_ros.service.worker.QUICK_FRAME_SECONDS", 0)
    between_layers = Runtime.between_layers
    replies = []

    def asked_in_mid_glance(runtime):
        if not replies:
            for t in sampled:
                worker.observe(frame(t))
            replies.append(worker.ask(Question(text, max_tokens=2)))
        between_layers(runtime)

    monkeypatch.setattr(Runtime, "between_layers", asked_in_mid_glance)
    worker.observe(replace(frame(1), glance=True))
    wait(lambda: replies)
    answer = replies[0].result(PATIENCE)
    assert (answer.status, answer.frames) == (Status.OK, frames)
    assert answer.coverage.end <= 2 * frames


def test_a_glance_never_keeps_a_sampled_frame_waiting():
    backlog = Backlog(2)
    for t in range(4):
        backlog.add_frame(replace(frame(t), glance=t != 2), t)
    assert ([job.t for _, job in backlog.frames], backlog.frames_dropped) == ([2], 0)


def test_an_answer_about_now_says_how_old_its_view_is(worker, held, monkeypatch):
    monkeypatch.setattr("frameblend_ros.service.backlog.CATCH_UP_SECONDS", 0)
    worker.observe(frame(33))
    reply = worker.ask(Question("What do you see now?"))
    held()
    assert reply.result(PATIENCE).text.endswith("My newest view is 33 seconds old.")


def test_a_full_queue_refuses_at_once_and_a_cancel_frees_a_place(worker, held):
    first, second, third = (worker.ask(QUESTION) for _ in range(3))
    assert third.result(0).status == Status.BUSY
    worker.cancel(first)
    assert first.result(0).status == Status.CANCELLED
    fourth = worker.ask(QUESTION)
    held()
    assert second.result(PATIENCE).status == fourth.result(PATIENCE).status == Status.OK


def test_a_cancel_takes_effect_within_a_token(worker, held):
    deltas = []
    question = Question("Tell me all.", max_tokens=200)
    reply = worker.ask(question, lambda delta: deltas.append(delta) or worker.cancel(reply))
    held()
    assert reply.result(PATIENCE).status == Status.CANCELLED
    assert len(deltas) == 1


def test_reset_parts_the_frames_before_it_from_those_after(worker, held):
    worker.observe(frame(2))
    before = worker.ask(QUESTION)
    reset = worker.reset()
    worker.observe(frame(4))
    held()
    assert (before.result(PATIENCE).frames, reset.result(PATIENCE).status) == (2, Status.OK)
    assert worker.ask(QUESTION).result(PATIENCE).frames == 1


def test_closing_replies_to_everyone(worker, held):
    waiting = worker.ask(QUESTION)
    assert not worker.close(timeout=0)
    assert waiting.result(0).status == held().status == Status.CANCELLED
    assert worker.close(PATIENCE)
    assert worker.ask(QUESTION).result(0).status == Status.NOT_READY
    assert worker.error is None


def test_an_unexpected_error_fails_only_its_question(worker):
    answer = worker.ask(QUESTION, on_text=lambda _: 1 / 0).result(PATIENCE)
    assert answer.status == Status.FAILED and "ZeroDivisionError" in answer.message
    assert worker.ask(QUESTION).result(PATIENCE).status == Status.OK


def test_closing_saves_the_frames_that_were_waiting(tiny_settings, make_engine, tmp_path):
    worker = Worker(replace(tiny_settings, mission_dir=str(tmp_path)))
    for t in range(16):
        worker.observe(frame(t))
    assert worker.close(PATIENCE)
    assert make_engine(mission_dir=tmp_path).stats().frames == 16


def test_closing_frees_the_model(tiny_settings):
    def decoders():
        return sum(type(thing) is Decoder for thing in gc.get_objects())

    gc.collect()
    gc.disable()  # an idle node may never collect by itself
    try:
        before = decoders()
        with closing(Worker(tiny_settings)) as worker:
            wait(lambda: worker.ready)
            assert decoders() > before
        assert decoders() == before
    finally:
        gc.enable()


def test_a_dead_worker_fails_every_question_by_name(worker, held):
    worker.observe(Frame(None, 2))
    waiting = worker.ask(QUESTION)
    held()
    for answer in (waiting.result(PATIENCE), worker.ask(QUESTION).result(0)):
        assert answer.status == Status.FAILED
        assert repr(worker.error) in answer.message
    assert not worker.ready


def test_a_refusal_to_load_is_kept_for_the_caller(tiny_settings):
    worker = Worker(replace(tiny_settings, memory="perfect"))
    assert worker.close(PATIENCE)
    assert isinstance(worker.error, UserError)
    assert "perfect" in worker.ask(QUESTION).result(0).message
