"""Greedy decoding, streamed as text."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from frameblend_ros.errors import UserError
from frameblend_ros.models.backbone import Backbone
from frameblend_ros.models.context import Context


def generate(
    backbone: Backbone,
    context: Context,
    prompt: Tensor,
    max_tokens: int,
    penalty: float,
    leaning: float,
) -> Iterator[str]:
    """Yield the text that each token adds, which is empty for part of a character.

    `leaning` is added to the first token's logits for "yes", less those for "no".
    """
    ids: list[int] = []
    sent = ""
    step = prompt
    for _ in range(max_tokens):
        logits = context.extend(step)
        if leaning and not ids:
            logits[backbone.word_ids("yes")] += leaning / 2
            logits[backbone.word_ids("no")] -= leaning / 2
        token = _choose(logits, ids, penalty)
        if token in backbone.stop_ids:
            return
        ids.append(token)
        # Trailing space and unfinished characters wait for the token that follows them.
        text = backbone.tokenizer.decode(ids).rstrip("\ufffd").strip()
        yield text[len(sent) :]
        sent = max(sent, text, key=len)
        step = backbone.decoder.vocabulary[token : token + 1]


def _choose(logits: Tensor, earlier: list[int], penalty: float) -> int:
    if penalty != 1 and earlier:
        seen = logits[earlier]
        logits[earlier] = torch.where(seen > 0, seen / penalty, seen * penalty)
    best, token = logits.max(0)
    if not math.isfinite(best):
        raise UserError(
            "The model's output is not finite. Its weights or the mission are damaged, or its "
            "dtype is too narrow: try bfloat16 or float32."
        )
    return int(token)
