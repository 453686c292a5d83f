"""Scores open answers with a language model at an OpenAI-compatible address."""

import json
import os
import re
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.request import Request, urlopen

from frameblend_ros.errors import UserError

KEY_VARIABLE = "FRAMEBLEND_JUDGE_KEY"  # its own name, so no other service's key is sent by chance
_TIMEOUT_SECONDS = 120
_INSTRUCTIONS = (
    "You grade answers to questions about a video. Decide whether the predicted answer agrees in "
    "meaning with the correct one. Synonyms and paraphrases agree. Reply with JSON only, such as "
    '{"pred": "yes", "score": 4}: pred is yes or no, and score is a whole number from 0 (no '
    "agreement) to 5 (the same meaning)."
)


@dataclass(frozen=True)
class Judge:
    url: str  # the API's base, such as https://api.openai.com/v1
    model: str

    def __post_init__(self) -> None:
        if not re.match(r"https?://[^/]", self.url):
            raise UserError(f"--judge must be an http:// or https:// address, not {self.url!r}.")

    def verdict(self, question: str, reference: str, prediction: str) -> dict[str, Any] | None:
        """Return `model`, `pred` and `score`, or None if the judge's reply holds no verdict."""
        reply = self._chat(
            f"Question: {question}\nCorrect answer: {reference}\nPredicted answer: {prediction}"
        )
        # Judges often reply with Python's quotes, or inside a code fence.
        agrees = re.search(r"pred\W+(yes|no)\b", reply, re.IGNORECASE)
        score = re.search(r"score[\s'\":]+([0-5](?:\.\d+)?)\b", reply, re.IGNORECASE)
        if not (agrees and score):
            return None
        return {"model": self.model, "pred": agrees[1].lower(), "score": float(score[1])}

    def _chat(self, text: str) -> str:
        messages = [{"role": "system", "content": _INSTRUCTIONS}, {"role": "user", "content": text}]
        request = Request(
            self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions",
            json.dumps({"model": self.model, "temperature": 0, "messages": messages}).encode(),
            {"Content-Type": "application/json"},
        )
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return str(json.load(response)["choices"][0]["message"]["content"])
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            raise UserError(
                f"The judge at {self.url} gave no chat completion: {error}. The answers are kept. "
                f"Check the address and {KEY_VARIABLE}, then run the same command again."
            ) from error
