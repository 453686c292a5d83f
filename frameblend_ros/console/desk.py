"""What every open page shows: a source's state, and the questions put to it."""

import logging
import secrets
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from frameblend_ros.errors import UserError
from frameblend_ros.records import Answer, Question, Status
from frameblend_ros.service.source import Source

log = logging.getLogger(__name__)
KEPT_ANSWERS = 50
MAX_OPEN_QUESTIONS = 4


@dataclass(frozen=True)
class Exchange:
    question: Question
    answer: Answer  # only the text so far, until it is done
    done: bool = False
    mission: str = ""
    stop: threading.Event = field(default_factory=threading.Event)


class Desk:
    """Answers one question at a time. Any thread may call it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._exchanges: dict[str, Exchange] = {}  # oldest first
        self._lock = threading.Lock()
        self._asker = ThreadPoolExecutor(1, "console")

    def exchanges(self) -> dict[str, Exchange]:
        with self._lock:
            return dict(self._exchanges)

    def submit(self, question: Question) -> tuple[str, Future[Answer]]:
        """Return the exchange's key too, by which a page knows its own answers."""
        question.checked()
        key = secrets.token_hex(6)  # a page may outlive this process, so not a count
        with self._lock:
            if sum(not e.done for e in self._exchanges.values()) >= MAX_OPEN_QUESTIONS:
                raise UserError(f"{MAX_OPEN_QUESTIONS} questions are waiting. Ask again later.")
            self._exchanges[key] = Exchange(question, Answer(question.text))
            if len(self._exchanges) > KEPT_ANSWERS:
                del self._exchanges[next(iter(self._exchanges))]
            return key, self._asker.submit(self._answer, key)

    def answer(self, question: Question) -> Answer:
        return self.submit(question)[1].result()

    def stop(self) -> None:
        """Cancel the running question and those that wait."""
        for exchange in self.exchanges().values():
            exchange.stop.set()

    def close(self) -> None:
        self.stop()
        self._asker.shutdown(cancel_futures=True)

    def _answer(self, key: str) -> Answer:
        asked = self._exchanges[key]

        def on_text(delta: str) -> None:
            so_far = self._exchanges[key].answer
            self._exchanges[key] = replace(asked, answer=replace(so_far, text=so_far.text + delta))

        try:
            answer = self.source.ask(asked.question, on_text, asked.stop.is_set)
        except Exception as error:  # the page must not wait for ever
            if not isinstance(error, UserError):
                log.exception("A question failed.")
            answer = replace(self._exchanges[key].answer, status=Status.FAILED, message=str(error))
        mission = self.source.state().value("mission")
        self._exchanges[key] = replace(asked, answer=answer, done=True, mission=mission)
        return answer
