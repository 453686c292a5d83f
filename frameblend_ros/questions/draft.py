"""An answer as it is written: its text streams out, and its times are taken."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from frameblend_ros.records import Answer, Status


class Refusal(Exception):
    """Ends a question with a status other than OK."""

    def __init__(self, status: Status, message: str) -> None:
        self.status = status
        self.message = message


class Draft:
    """`answer` holds what is known so far, so that an interrupted question can report it."""

    def __init__(self, answer: Answer, on_text: Callable[[str], None]) -> None:
        self.answer = answer
        self._on_text = on_text
        self._started = time.perf_counter()
        self._joiner = ""

    def start_again(self) -> bool:
        """That is possible only until some text has gone out."""
        if not self.answer.text:
            self.answer = Answer(self.answer.question, frames=self.answer.frames)
        return not self.answer.text

    def note(self, **fields: Any) -> None:
        self.answer = replace(self.answer, **fields)

    def clock(self, **figures: Any) -> None:
        self.note(latency=replace(self.answer.latency, **figures))

    def elapsed_ms(self) -> float:
        return (time.perf_counter() - self._started) * 1000

    def begin(self, joiner: str = " ") -> None:
        """Part the next words from any that came before."""
        self._joiner = joiner if self.answer.text else ""

    def add(self, text: str) -> None:
        self.clock(ttft_ms=self.answer.latency.ttft_ms or self.elapsed_ms())
        if text:
            delta = self._joiner + text
            self._joiner = ""
            self.note(text=self.answer.text + delta)
            self._on_text(delta)

    def say(self, sentence: str) -> None:
        self.begin()
        self.add(sentence)
