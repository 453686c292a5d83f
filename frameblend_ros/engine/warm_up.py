"""Compiles kernels and records CUDA graphs at start-up, so that no operator waits for them."""

import numpy as np

from frameblend_ros.kv.base import Memory
from frameblend_ros.mission.mission import Mission
from frameblend_ros.models.context import GRAPHED_LENGTHS, PROBE_LENGTH
from frameblend_ros.models.indexes import IndexModels
from frameblend_ros.questions.answering import Answering
from frameblend_ros.questions.draft import Draft
from frameblend_ros.records import Answer, Frame, Question
from frameblend_ros.store.journal import Journal


def warm_up(memory: Memory, models: IndexModels) -> None:
    """Run a throwaway mission. Kernels are general only once they have met two sizes."""
    mission = Mission(memory, models, Journal(None))
    noise = np.random.default_rng(0)
    decoder = memory.backbone.decoder
    for blocks, text in enumerate(("Who?", "Where was the box?", "What was on the left shelf?")):
        for _ in range(memory.backbone.frames_per_block * (blocks + 1)):
            mission.observe(Frame(noise.integers(0, 256, (96, 128, 3), np.uint8), t=0))
        for question in (text, text * PROBE_LENGTH):
            list(memory.context.probe(decoder.embed(memory.backbone.text_ids(question)[:64])))
        draft = Draft(Answer(text), lambda _: None)
        Answering(mission, None, Question(text, max_tokens=2, prompt=text), draft).run()
    for length in GRAPHED_LENGTHS:
        memory.context.drop_text()
        memory.context.extend(decoder.embed([0] * length))
    mission.journal.close()
