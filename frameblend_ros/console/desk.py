"""What every open page shows: the questions and searches put to a source."""

import logging
import secrets
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from time import monotonic

from frameblend_ros.errors import UserError
from frameblend_ros.records import Answer, Finding, Lookup, Question, Status
from frameblend_ros.service.source import Source

log = logging.getLogger(__name__)
KEPT_ANSWERS = 50
MAX_OPEN_QUESTIONS = 4


@dataclass(frozen=True)
class Exchange:
    request: Question | Lookup
    answer: Answer  # only the text so far, until it is done
    finding: Finding | None = None  # of a Lookup
    done: bool = False
    mission: str = ""
    era: str = ""
    asked_at: float = field(default_factory=monotonic)
    stop: threading.Event = field(default_factory=threading.Event)


class Desk:
    """Answers one question at a time. Any thread may call it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._exchanges: dict[str, Exchange] = {}  # oldest first
        self._lock = threading.Lock()
        self._asker = ThreadPoolExecutor(1, "console")

    def exchanges(self) -> dict[str, Exchange]:
        """Once a span is forgotten, the mission's earlier answers go, with their pictures."""
        state = self.source.state()
        with self._lock:
            for key, exchange in list(self._exchanges.items()):
                if exchange.mission == state.value("mission") != "" and exchange.era != state.era:
                    del self._exchanges[key]
            return dict(self._exchanges)

    def submit(self, request: Question | Lookup) -> tuple[str, Future[Answer]]:
        """Return the exchange's key too, by which a page knows its own answers."""
        if fault := request.fault():
            raise UserError(fault)
        key = secrets.token_hex(6)  # a page may outlive this process, so not a count
        with self._lock:
            if sum(not e.done for e in self._exchanges.values()) >= MAX_OPEN_QUESTIONS:
                raise UserError(f"{MAX_OPEN_QUESTIONS} questions are waiting. Ask again later.")
            words = request.thing if isinstance(request, Lookup) else request.text
            self._exchanges[key] = Exchange(request, Answer(words))
            if len(self._exchanges) > KEPT_ANSWERS:
                del self._exchanges[next(iter(self._exchanges))]
            return key, self._asker.submit(self._answer, key)

    def answer(self, question: Question) -> Answer:
        return self.submit(question)[1].result()

    def stop(self, keys: list[str]) -> None:
        for key, exchange in self.exchanges().items():
            if key in keys:
                exchange.stop.set()

    def close(self) -> None:
        self.stop(list(self._exchanges))
        self._asker.shutdown(cancel_futures=True)

    def _answer(self, key: str) -> Answer:
        asked = self._exchanges[key]
        waited_ms = 1000 * (monotonic() - asked.asked_at)
        finding = None

        def on_text(delta: str) -> None:
            so_far = self._exchanges[key].answer
            self._exchanges[key] = replace(asked, answer=replace(so_far, text=so_far.text + delta))

        try:
            if isinstance(asked.request, Lookup):
                answer = _as_answer(finding := self.source.find(asked.request))
            else:
                answer = self.source.ask(asked.request, on_text, asked.stop.is_set)
        except Exception as error:  # the page must not wait for ever
            if not isinstance(error, UserError):
                log.exception("A question failed.")
            answer = replace(self._exchanges[key].answer, status=Status.FAILED, message=str(error))
        latency = replace(answer.latency, queue_ms=answer.latency.queue_ms + waited_ms)
        state = self.source.state()
        shown = replace(asked, answer=replace(answer, latency=latency), finding=finding, done=True)
        self._exchanges[key] = replace(shown, mission=state.value("mission"), era=state.era)
        return answer


def _as_answer(finding: Finding) -> Answer:
    answer = Answer(finding.thing, status=finding.status, message=finding.message)
    return replace(
        answer, verdict=finding.verdict, confidence=finding.confidence, thing=finding.thing
    )
