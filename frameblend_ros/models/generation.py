"""Greedy decoding, streamed as text."""

import math
from collections.abc import Iterator, Sequence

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
    banned: Sequence[str] = (),
) -> Iterator[str]:
    """Yield the text that each token adds, which is empty for part of a character."""
    ids: list[int] = []
    never = [token for word in banned for token in backbone.word_ids(word)]
    sent = ""
    step = prompt
    for _ in range(max_tokens):
        logits = context.extend(step)
        if never:
            logits[never] = -torch.inf
        token = _choose(logits, ids, penalty)
        if token in backbone.stop_ids:
            return
        ids.append(token)
        # Trailing space and unfinished characters wait for the token that follows them.
        text = backbone.tokenizer.decode(ids).rstrip("\ufffd").strip()
        yield text[len(sent) :]
        sent = max(sent, text, key=len)
        step = backbone.decoder.vocabulary[token : token + 1]


def yes_over_no(backbone: Backbone, context: Context, question: str) -> float:
    """The log odds that the model answers yes."""
    logits = context.extend(backbone.prompt(f"{question}\nAnswer yes or no."))
    _choose(logits, [], 1)
    yes, no = (logits[backbone.word_ids(word)].float().logsumexp(0) for word in ("yes", "no"))
    return float((yes - no).nan_to_num())  # a tokenizer may spell neither in one token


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
