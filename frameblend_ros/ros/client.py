"""A small blocking client for a running node."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import Trigger

import frameblend_ros.msg as msg
import frameblend_ros.srv as srv
from frameblend_ros.action import Ask
from frameblend_ros.errors import UserError
from frameblend_ros.records import (
    KEPT_ALERTS,
    Alert,
    Answer,
    Browse,
    Erasure,
    Evidence,
    Finding,
    Lookup,
    Question,
    Status,
)
from frameblend_ros.ros import qos
from frameblend_ros.ros.conversions import (
    alert_from_msg,
    answer_from_msg,
    evidence_from_msg,
    finding_from_msg,
    question_to_msg,
)
from frameblend_ros.ros.diagnostics import health_from_msg
from frameblend_ros.ros.names import full_name
from frameblend_ros.ros.overview_topics import follow_overview
from frameblend_ros.ros.session import Session
from frameblend_ros.service.overview import Overview
from frameblend_ros.srv import Find, Forget, Picture, Query


class _Stream:
    """Passes on an answer's text once, even if the result overtakes the last feedback."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._sent = ""
        self._finished = False

    def on_feedback(self, message: Any) -> None:
        if not self._finished:
            self._sent += message.feedback.delta
            self._on_text(message.feedback.delta)

    def finish(self, text: str) -> None:
        self._finished = True
        if text.startswith(self._sent) and text != self._sent:
            self._on_text(text.removeprefix(self._sent))


class Client:
    """Use it as a context manager, from one thread at a time.

    A call raises UserError if the node is not found within `patience` seconds, goes away, or
    does not reply within `timeout`. A question that the node refuses comes back as a status.
    "It" in a question means the last answer's thing, unless `follows_up` is off, as it must be in
    a client that serves several people.
    """

    def __init__(
        self,
        node_name: str = "frameblend",
        patience: float = 10.0,
        timeout: float = 300.0,
        follows_up: bool = True,
    ) -> None:
        self.overview = Overview()  # see `follow_overview`
        self.alerts: deque[Alert] = deque(maxlen=KEPT_ALERTS)  # see `follow_alerts`
        self._follows_up = follows_up
        self._subject = ""  # what "it" means in the next question
        self._session = Session("client")
        self._patience = patience
        self._timeout = timeout
        node = self._session.node
        self.node_name = name = full_name(node, node_name)
        connect = partial(node.create_client, qos_profile=qos.REQUESTS)
        self._query = connect(Query, f"{name}/query")
        self._finder = connect(Find, f"{name}/find")
        self._picture = connect(Picture, f"{name}/picture")
        self._browse = connect(srv.Browse, f"{name}/browse")
        self._forget = connect(Forget, f"{name}/forget")
        self._parameters = connect(SetParameters, f"{name}/set_parameters")
        self._reset = connect(Trigger, f"{name}/reset")
        self._ask = ActionClient(
            node, Ask, f"{name}/ask", feedback_sub_qos_profile=qos.FEEDBACK, **qos.ACTION_SERVICES
        )

    def query(self, question: Question | str) -> Answer:
        """Ask through the service."""
        question = self._following_up(question)
        if fault := question.fault():
            return Answer(question.text, status=Status.BAD_REQUEST, message=fault)
        response = self._call(self._query, question_to_msg(question, Query.Request))
        return self._noted(answer_from_msg(response.answer))

    def ask(
        self,
        question: Question | str,
        on_text: Callable[[str], None] = lambda delta: None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Answer:
        """Ask through the action. `cancelled` is polled, and Ctrl-C cancels too."""
        question = self._following_up(question)
        if question.fault():
            return self.query(question)
        self._find(self._ask.server_is_ready)
        stream = _Stream(on_text)
        sent = self._ask.send_goal_async(question_to_msg(question, Ask.Goal), stream.on_feedback)
        answer = self._finish(self._result(sent, self._ask.server_is_ready), cancelled)
        stream.finish(answer.text)
        return self._noted(answer)

    def find(self, thing: str, since: float = 0, until: float = 0, limit: int = 0) -> Finding:
        """Say whether and when a thing was seen."""
        if fault := Lookup(thing, since, until, limit).fault():
            return Finding(thing, status=Status.BAD_REQUEST, message=fault)
        request = Find.Request(thing=thing, since=float(since), until=float(until), limit=limit)
        return finding_from_msg(thing, self._call(self._finder, request))

    def picture(self, frame_id: int) -> bytes:
        """The keyframe of an evidence's `id`, as a JPEG."""
        if not 0 <= frame_id < 2**64:
            raise UserError(f"{frame_id} is not a frame's id.")
        return bytes(self._granted(self._picture, Picture.Request(id=frame_id)).image.data)

    def browse(self, request: Browse) -> Evidence:
        asked = srv.Browse.Request(t=float(request.t), id=request.id, step=request.step)
        return evidence_from_msg(self._granted(self._browse, asked).frame)

    def forget(self, since: float = 0, until: float = 0) -> int:
        """Erase a span for good, and return how many sampled frames went."""
        Erasure(since, until).checked()
        request = Forget.Request(since=float(since), until=float(until))
        return self._granted(self._forget, request).frames

    def watch(self, things: Sequence[str]) -> None:
        """Have the node raise alerts for these things, and for no others."""
        change = Parameter("watch", value=",".join(things)).to_parameter_msg()
        [result] = self._call(self._parameters, SetParameters.Request(parameters=[change])).results
        if not result.successful:
            raise UserError(result.reason)

    def reset(self) -> None:
        """Start a new mission."""
        response = self._call(self._reset, Trigger.Request())
        if not response.success:
            raise UserError(f"{self.node_name} did not reset. {response.message}")

    def health(self) -> dict[str, DiagnosticStatus]:
        """Wait for the node's next diagnostics. The keys are camera, pose, memory and queries."""
        with closing(self.reports()) as reports:
            return next(reports)

    def reports(self) -> Generator[dict[str, DiagnosticStatus], None, None]:
        """Yield the node's diagnostics as they come, once a second."""
        parts: dict[str, DiagnosticStatus] = {}

        def keep(report: DiagnosticArray) -> None:
            ours = (status for status in report.status if status.hardware_id == self.node_name)
            parts.update({status.name.rpartition(": ")[2]: status for status in ours})

        node = self._session.node
        subscription = node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        try:
            while True:
                self._find(lambda: bool(parts))
                yield dict(parts)
                parts.clear()
        finally:
            node.destroy_subscription(subscription)

    def follow_overview(self) -> None:
        """From now on, keep `overview` up to date whenever a call waits."""

        def update(part: str, value: Any) -> None:
            self.overview = self.overview._replace(**{part: value})

        follow_overview(self._session.node, self.node_name, update)

    def follow_alerts(self) -> None:
        """From now on, add to `alerts` whenever a call waits. The recent ones come first."""
        topic = f"{self.node_name}/alerts"
        self._session.node.create_subscription(
            msg.Alert, topic, lambda alert: self.alerts.append(alert_from_msg(alert)), qos.ALERTS
        )

    def wait_until_caught_up(self) -> None:
        """Wait until no sampled frame is queued. A question itself waits only a few seconds."""
        while health_from_msg(self.health()["memory"]).values.get("frames_waiting", "0") != "0":
            pass

    def close(self) -> None:
        self._ask.destroy()
        self._session.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _following_up(self, asked: Question | str) -> Question:
        question = Question(asked) if isinstance(asked, str) else asked
        return replace(question, subject=question.subject or self._subject)

    def _noted(self, answer: Answer) -> Answer:
        if self._follows_up and answer.thing:
            self._subject = answer.thing
        return answer

    def _granted(self, service: Any, request: Any) -> Any:
        response = self._call(service, request)
        if response.status != Status.OK:
            raise UserError(response.message)
        return response

    def _call(self, service: Any, request: Any) -> Any:
        self._find(service.service_is_ready)
        return self._result(service.call_async(request), service.service_is_ready)

    def _finish(self, goal: Any, cancelled: Callable[[], bool]) -> Answer:
        result = goal.get_result_async()
        present = self._ask.server_is_ready
        try:
            self._wait(lambda: result.done() or cancelled(), present)
        finally:
            if not result.done():
                self._session.spin_until(goal.cancel_goal_async().done, 1.0)
        return answer_from_msg(self._result(result, present).result.answer)

    def _result(self, future: Future, present: Callable[[], bool]) -> Any:
        self._wait(future.done, present)
        return future.result()

    def _wait(self, done: Callable[[], bool], present: Callable[[], bool]) -> None:
        asked = self._servers()

        def gone() -> bool:
            # A killed node lingers in the graph, but its successor shows that it is dead.
            return not present() or bool(asked and self._servers() - asked)

        if not self._session.spin_until(lambda: done() or gone(), self._timeout):
            raise UserError(f"{self.node_name} did not reply within {self._timeout:g} s.")
        # A node's last replies may arrive just after the news that it has left.
        if not self._session.spin_until(done, 0.5):
            raise UserError(f"{self.node_name} went away before it replied.")

    def _servers(self) -> set[bytes]:
        publishers = self._session.node.get_publishers_info_by_topic(f"{self.node_name}/latency")
        return {bytes(publisher.endpoint_gid) for publisher in publishers}

    def _find(self, found: Callable[[], bool]) -> None:
        if self._session.spin_until(found, self._patience):
            return
        others = [
            name.removesuffix("/query")
            for name, types in self._session.node.get_service_names_and_types()
            if "frameblend_ros/srv/Query" in types and name != f"{self.node_name}/query"
        ]
        hint = "Is it running, on this ROS_DOMAIN_ID?"
        if others:
            hint = f"Did you mean {' or '.join(sorted(others))}?"
        raise UserError(f"Found no node {self.node_name} within {self._patience:g} s. {hint}")
