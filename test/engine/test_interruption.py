"""A question in the middle of a frame. The oracle is an engine that is never interrupted."""

from functools import partial

import pytest
from tiny_models import frames

from frameblend_ros.records import Question, Status

QUESTION = Question("What colour was the box?", max_tokens=3)


def gist(answer):
    assert answer.status == Status.OK, answer.message
    return answer.text, answer.frames, [(seen.id, seen.score) for seen in answer.evidence]


def ask_into(answers, engine):
    answers.append(gist(engine.ask(QUESTION)))


@pytest.mark.parametrize("memory", ["rekv", "livevlm", "hermes"])
@pytest.mark.parametrize("family", ["smolvlm", "qwen"])
def test_neither_the_question_nor_the_frame_is_disturbed(make_engine, family, memory):
    calm, interrupted = (make_engine(family, seen=1, memory=memory) for _ in range(2))
    for frame in list(frames(5))[1:]:
        before = gist(calm.ask(QUESTION))
        answers = []
        interrupted.observe(frame, partial(ask_into, answers, interrupted))
        calm.observe(frame)
        if interrupted.mission.prefill.waiting or family != "qwen":
            assert answers and all(answer == before for answer in answers)
        else:  # the pair's first picture was on its way into the memory, so only the count is fixed
            assert {count for _, count, _ in answers} == {before[1]}
    assert gist(interrupted.ask(QUESTION)) == gist(calm.ask(QUESTION))


def test_the_prefill_can_be_interrupted_at_every_layer(make_engine):
    engine = make_engine(seen=2, scene_index="none")
    backbone = engine.memory.backbone
    calls = []
    engine.observe(list(frames(3))[-1], lambda: calls.append(None))
    assert len(calls) == 2 * len(backbone.tower.encoder.layers) + len(backbone.decoder.layers)
