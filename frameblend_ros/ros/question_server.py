"""The services and the action, and the topics that repeat every answer."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

import frameblend_ros.msg as msg
import frameblend_ros.srv as srv
from frameblend_ros.action import Ask
from frameblend_ros.records import Answer, Browse, Erasure, Lookup, Status, Verdict
from frameblend_ros.ros import qos
from frameblend_ros.ros.camera_feed import CameraFeed
from frameblend_ros.ros.conversions import (
    answer_to_msg,
    evidence_to_msg,
    finding_to_msg,
    jpeg_to_msg,
    question_from_msg,
)
from frameblend_ros.ros.diagnostics import UNCONFIGURED
from frameblend_ros.ros.evidence_view import EvidenceView
from frameblend_ros.ros.mailbox import Mailbox
from frameblend_ros.ros.parameters import Parameters
from frameblend_ros.service.health import OK, WARN, Health, Rise
from frameblend_ros.service.worker import Worker
from frameblend_ros.srv import Find, Forget, Picture, Query, Tell

_STALE = "The camera is stale, so this answer may be out of date."
_MAY_NOT_FORGET = "The node was started without allow_forget, so it erases nothing."


class QuestionServer:
    """Its callbacks await the worker, so one executor thread serves any number of them."""

    def __init__(
        self,
        node: Node,
        parameters: Parameters,
        camera: CameraFeed,
        mailbox: Mailbox,
        on_erased: Callable[[], None],
    ) -> None:
        self.worker: Worker | None = None
        self._node = node
        self._parameters = parameters
        self._camera = camera
        self._on_erased = on_erased
        self._mailbox = mailbox
        self._view = EvidenceView(node)
        self._goals: dict[bytes, Future[Answer]] = {}
        self._counts = Counter[Status]()
        self._troubles = Rise()
        self._trouble = ""
        self._answers = node.create_publisher(msg.Answer, "~/answer", qos.ANSWERS)
        self._latencies = node.create_publisher(msg.Latency, "~/latency", qos.ANSWERS)
        group = ReentrantCallbackGroup()
        options: dict[str, Any] = {"qos_profile": qos.REQUESTS, "callback_group": group}
        node.create_service(Query, "~/query", self._on_query, **options)
        node.create_service(Tell, "~/tell", self._on_tell, **options)
        node.create_service(Find, "~/find", self._on_find, **options)
        node.create_service(Picture, "~/picture", self._on_picture, **options)
        node.create_service(srv.Browse, "~/browse", self._on_browse, **options)
        node.create_service(Forget, "~/forget", self._on_forget, **options)
        node.create_service(Trigger, "~/reset", self._on_reset, **options)
        ActionServer(
            node,
            Ask,
            "~/ask",
            self._on_goal,
            cancel_callback=self._on_cancel,
            callback_group=group,
            feedback_pub_qos_profile=qos.FEEDBACK,
            result_timeout=60,  # seconds; results hold thumbnails
            **qos.ACTION_SERVICES,
        )

    def health(self) -> Health:
        values = {status.name.lower(): self._counts[status] for status in Status}
        values["waiting"] = len(self.worker.backlog.requests) if self.worker else 0
        if self._troubles.lately(self._counts[Status.BUSY] + self._counts[Status.FAILED]):
            return Health(WARN, f"A question got {self._trouble}", values)
        if not (self.worker and self.worker.ready):
            return Health(WARN, "Not answering yet: no model is loaded.", values)
        return Health(OK, "Answering.", values)

    async def _on_query(self, request: Query.Request, response: Query.Response) -> Query.Response:
        response.answer = await self._announce(self._ask(request))
        return response

    async def _on_tell(self, request: Tell.Request, _: Tell.Response) -> Tell.Response:
        answer = await self._announce(self._ask(Query.Request(question=request.question)))
        text = f"{answer.text} {answer.message}".strip()
        return Tell.Response(text=text, verdict=Verdict(answer.verdict).to_json() or "")

    async def _on_find(self, request: Find.Request, _: Find.Response) -> Find.Response:
        if self.worker is None:
            return Find.Response(status=int(Status.NOT_READY), message=UNCONFIGURED)
        self._camera.release()
        lookup = Lookup(
            request.thing, request.since, request.until, request.limit, **self._blindness()
        )
        return finding_to_msg(await self._mailbox.result(self.worker.find(lookup)))

    async def _on_picture(self, request: Picture.Request, _: Picture.Response) -> Picture.Response:
        if self.worker is None:
            return Picture.Response(status=int(Status.NOT_READY), message=UNCONFIGURED)
        jpeg, status, message = await self._mailbox.result(self.worker.picture(request.id))
        image = jpeg_to_msg(jpeg or b"", self._header())
        return Picture.Response(status=int(status), message=message, image=image)

    async def _on_browse(self, request: srv.Browse.Request, _: Any) -> srv.Browse.Response:
        if self.worker is None:
            return srv.Browse.Response(status=int(Status.NOT_READY), message=UNCONFIGURED)
        pending = self.worker.browse(Browse(request.t, request.id, request.step))
        seen, status, message = await self._mailbox.result(pending)
        frame = evidence_to_msg(seen) if seen else msg.Evidence()
        return srv.Browse.Response(status=int(status), message=message, frame=frame)

    async def _on_forget(self, request: Forget.Request, _: Forget.Response) -> Forget.Response:
        if not self._parameters.settings.allow_forget:
            return Forget.Response(status=int(Status.BAD_REQUEST), message=_MAY_NOT_FORGET)
        if self.worker is None:
            return Forget.Response(status=int(Status.NOT_READY), message=UNCONFIGURED)
        self._camera.release()
        pending = self.worker.forget(Erasure(request.since, request.until))
        frames, status, message = await self._mailbox.result(pending)
        if status == Status.OK:
            self._clear_latched()
        return Forget.Response(status=int(status), message=message, frames=frames or 0)

    def _clear_latched(self) -> None:
        """After any drawing that is still to come."""
        self._mailbox.post(self._view.show, (), self._header())
        self._on_erased()

    def _blindness(self) -> dict[str, Any]:
        """The least age, if every camera is stale. The worker knows its newest frame's real one."""
        if self._camera.stale:
            return {"blind_seconds": min(1.0, self._parameters.settings.stale_after)}
        return {"dead_cameras": self._camera.stale_cameras}

    async def _on_goal(self, goal: ServerGoalHandle) -> Ask.Result:
        def stream(delta: str) -> None:
            self._mailbox.post(goal.publish_feedback, Ask.Feedback(delta=delta))

        reply = self._goals[_key(goal)] = self._ask(goal.request, stream)
        if goal.is_cancel_requested:  # before this callback began
            self._on_cancel(goal)
        answer = await self._announce(reply)
        del self._goals[_key(goal)]
        if answer.status == Status.OK:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return Ask.Result(answer=answer)

    def _on_cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if self.worker and (reply := self._goals.get(_key(goal))):
            self.worker.cancel(reply)
        return CancelResponse.ACCEPT

    async def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self.worker is None:
            return Trigger.Response(success=False, message=UNCONFIGURED)
        self._camera.release()
        pending = self.worker.reset()
        if not pending.done() or pending.result().status == Status.OK:  # it was not refused
            self._camera.restart()
        reply = await self._mailbox.result(pending)
        response.success = reply.status == Status.OK
        response.message = reply.message or "Started a new mission."
        if response.success:
            self._clear_latched()
        return response

    def _ask(self, request: Any, on_text: Callable[[str], None] | None = None) -> Future[Answer]:
        question = question_from_msg(request, self._parameters.settings.max_tokens)
        if self.worker is None:
            refusal: Future[Answer] = Future()
            refusal.set_result(Answer(question.text, status=Status.NOT_READY, message=UNCONFIGURED))
            return refusal
        self._camera.release()  # the question must see the frames that wait for a pose
        return self.worker.ask(replace(question, **self._blindness()), on_text)

    async def _announce(self, reply: Future[Answer]) -> msg.Answer:
        stale = self._camera.stale  # when asked: the answer sees little that comes later
        answer = await self._mailbox.result(reply)
        self._counts[answer.status] += 1
        if answer.status in (Status.BUSY, Status.FAILED):
            self._trouble = f"{answer.status.name}: {answer.message}"
        if answer.status == Status.OK and stale:
            answer = replace(answer, message=f"{answer.message} {_STALE}".strip())
        message = answer_to_msg(answer, self._header(), stale)
        self._answers.publish(message)
        self._latencies.publish(message.latency)
        if answer.status == Status.OK:  # drawn once the reply has gone
            self._mailbox.post(self._view.show, answer.evidence, message.header, answer.thing)
        return message

    def _header(self) -> Header:
        return Header(stamp=self._node.get_clock().now().to_msg())


def _key(goal: ServerGoalHandle) -> bytes:
    return bytes(goal.goal_id.uuid)
