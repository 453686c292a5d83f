"""A memory as the console, the report and an agent see it: a running node, or a local engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from frameblend_ros.records import (
    Alert,
    Answer,
    Browse,
    Erasure,
    Evidence,
    Finding,
    Lookup,
    Question,
)
from frameblend_ros.service.health import Health
from frameblend_ros.service.overview import Overview


@dataclass(frozen=True)
class State:
    name: str
    phase: str  # away, loading, live, reading or read
    notice: str = ""  # why it cannot answer
    duration: float = 0.0  # of a recording that is being read, if it says
    health: Mapping[str, Health] = field(default_factory=dict)

    @property
    def era(self) -> str:
        """Changes with a new mission, and whenever a span is forgotten."""
        return f"{self.value('mission')} {self.value('erasures')}".strip()

    def value(self, name: str) -> str:
        """One of the memory's diagnostics. Empty while that is unknown."""
        memory = self.health.get("memory")
        return memory.texts().get(name, "") if memory else ""


class Source(Protocol):
    """Any thread may call it. Calls block, and raise UserError if the memory is out of reach."""

    def state(self) -> State: ...
    def overview(self) -> Overview: ...
    def alerts(self) -> list[Alert]: ...
    def wait_until_ready(self) -> None:
        """Until the model has loaded, and a recording is read to its end."""

    def ask(
        self,
        question: Question,
        on_text: Callable[[str], None] = ...,
        cancelled: Callable[[], bool] = ...,
    ) -> Answer: ...
    def find(self, lookup: Lookup) -> Finding: ...
    def picture(self, frame_id: int) -> bytes: ...
    def browse(self, request: Browse) -> Evidence: ...
    def forget(self, span: Erasure) -> int: ...
    def watch(self, things: Sequence[str]) -> None: ...
    def close(self) -> None: ...
