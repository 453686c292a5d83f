"""What waits for the worker, and in what order it is served."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple

from frameblend_ros.errors import UserError
from frameblend_ros.records import Answer, Browse, Erasure, Finding, Frame, Lookup, Question, Status

CATCH_UP_SECONDS = 4.0  # how long a question waits for earlier frames


class Fetched(NamedTuple):
    value: Any = None  # a JPEG, a frame's Evidence, or a count of forgotten frames
    status: Status = Status.OK
    message: str = ""

    def or_raise(self) -> Any:
        if self.status != Status.OK:
            raise UserError(self.message)
        return self.value


# An id asks for its keyframe, and None for a reset.
Task = Question | Lookup | Erasure | Browse | int | None
Reply = Answer | Finding | Fetched


@dataclass(eq=False)
class Request:
    task: Task
    on_text: Callable[[str], None] | None = None
    queued: float = field(default_factory=monotonic)
    reply: Future[Any] = field(default_factory=Future)
    cancelled: bool = False

    def refuse(self, status: Status, message: str) -> None:
        self.reply.set_result(refusal(self.task, status, message))


def refusal(task: Task, status: Status, message: str) -> Reply:
    if isinstance(task, Lookup):
        return Finding(task.thing, status=status, message=message)
    if isinstance(task, Erasure | Browse | int):
        return Fetched(status=status, message=message)
    return Answer(task.text if task else "", status=status, message=message)


class Backlog:
    """The waiting frames and requests, and the order in which they are served."""

    def __init__(self, frame_limit: int) -> None:
        self.frames: deque[tuple[float, Frame]] = deque(maxlen=frame_limit)  # with times queued
        self.requests: deque[Request] = deque()
        self.frames_dropped = 0
        self.last_reply = 0.0

    def add_frame(self, frame: Frame, now: float) -> None:
        """A full queue loses its oldest frame, so that the view of the present stays fresh."""
        if self.frames and self.frames[-1][1].glance:  # there was no time for it
            self.frames.pop()
        if frame.glance and self.frames:
            return
        self.frames_dropped += len(self.frames) == self.frames.maxlen
        self.frames.append((now, frame))

    def pop(self, now: float) -> Frame | Request:
        if self.frames and (not self.requests or self._frame_goes_first(now)):
            return self.frames.popleft()[1]
        return self.requests.popleft()

    def _frame_goes_first(self, now: float) -> bool:
        queued = self.frames[0][0]
        request = self.requests[0]
        if any(ahead.task is None and ahead.queued < queued for ahead in self.requests):
            return False  # the frame belongs to the next mission
        # Frames that came during one answer go before the next, so questions cannot starve them.
        turn = max(request.queued, self.last_reply)
        whole = request.task is None or (isinstance(request.task, Erasure) and queued <= turn)
        return whole or (queued <= turn and now < turn + CATCH_UP_SECONDS)
