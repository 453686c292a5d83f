"""A timed list of what was seen. The model suggests things, and only those found are listed."""

import numpy as np
import torch

from frameblend_ros.questions import phrasing
from frameblend_ros.questions.describing import Describing
from frameblend_ros.questions.finder import Finder
from frameblend_ros.questions.focus import Focus, evenly, varied
from frameblend_ros.questions.found import chance
from frameblend_ros.questions.naming import name_of, phrases
from frameblend_ros.questions.scope import Scope
from frameblend_ros.questions.words import Sentence, read_words

MAX_LINES = 8
LINE_TOKENS = 16  # of the answer's length, for each line
MAX_NAMES = 5  # that are looked for in one frame
CAPTION_PROMPT = "What is in the video?"


def write_outline(
    model: Describing, finder: Finder | None, scope: Scope, keyframes: np.ndarray
) -> None:
    """One frame at a time: a small model shown many describes one of them, or repeats itself."""
    draft = model.draft
    indexes = model.mission.indexes
    count = min(MAX_LINES, max(1, model.max_tokens // LINE_TOKENS))
    focus = varied(keyframes, indexes, count) if indexes.models.scenes else evenly(keyframes, count)
    for keyframe in focus.keyframes[:, None]:
        for seen in model.show(Focus(keyframe, torch.zeros(1)), scope.frames) if model.room else ():
            draft.note(evidence=(*draft.answer.evidence, seen))
            draft.begin("\n")
            draft.add(
                phrasing.moment(seen.t, seen.wall_ns, scope.clock.now, scope.clock.wall_now) + " "
            )
            if finder:
                names = _confirmed(finder, model.suggest(), keyframe)
                draft.add(", ".join(names) or "nothing that I can name")
            else:
                model.speak(CAPTION_PROMPT, one_sentence=True)


def _confirmed(finder: Finder, suggestion: str, keyframe: np.ndarray) -> list[str]:
    sentence = Sentence(read_words(f"there is {suggestion}").words, "en")
    found = phrases([word.form for word in sentence.words], "en")
    names = dict.fromkeys(name_of(sentence, phrase) for phrase in found)
    # The model has had its say, so it is no witness here.
    return [
        name
        for name in list(names)[:MAX_NAMES]
        if (looking := finder.look(name, keyframe, looks=1))
        and chance(looking.best.log_odds) >= finder.calibration.seen
    ]
