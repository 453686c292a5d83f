"""The lifecycle node. Configuring loads the model, and the node records while it is active."""

import logging
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from frameblend_ros.records import Frame
from frameblend_ros.ros.alert_topic import AlertTopic
from frameblend_ros.ros.camera_feed import CameraFeed
from frameblend_ros.ros.diagnostics import UNCONFIGURED, Diagnostics
from frameblend_ros.ros.log_bridge import forward_logs
from frameblend_ros.ros.mailbox import Mailbox
from frameblend_ros.ros.overview_topics import OverviewTopics
from frameblend_ros.ros.parameters import Parameters
from frameblend_ros.ros.question_server import QuestionServer
from frameblend_ros.service.health import WARN, Health
from frameblend_ros.service.overview import Overview
from frameblend_ros.service.worker import Worker

log = logging.getLogger(__name__)
SUCCESS = TransitionCallbackReturn.SUCCESS
FAILURE = TransitionCallbackReturn.FAILURE
_POLL_SECONDS = 0.1
_UNLOAD_SECONDS = 3.0


class FrameBlendNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("frameblend", automatically_declare_parameters_from_overrides=True)
        forward_logs(self.get_logger())
        self.worker: Worker | None = None
        self._unloading: Worker | None = None
        self._active = False
        self._config = Parameters(self)
        self._camera = CameraFeed(self, self._config, self._observe)
        self._mailbox = Mailbox(self)
        self._alerts = AlertTopic(self)
        self._questions = QuestionServer(
            self, self._config, self._camera, self._mailbox, self._on_erased
        )
        self._diagnostics = Diagnostics(self)
        self._overview = OverviewTopics(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(_POLL_SECONDS, self._poll, clock=steady)
        self.create_timer(1.0, self.report, clock=steady)
        if self._config.settings.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Returns at once, so that diagnostics and Ctrl-C work while the model loads."""
        if not self.wait_until_unloaded(_UNLOAD_SECONDS):
            log.error("Cannot configure yet: the previous model is still loading or closing.")
            return FAILURE
        self.worker = self._questions.worker = Worker(self._config.settings)
        self.worker.on_alert = partial(self._mailbox.post, self._alerts.publish)
        self.report()
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active = True
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._active = False
        self._camera.pause()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.unload()
        return SUCCESS

    on_shutdown = on_cleanup

    def unload(self) -> None:
        """Stop recording, cancel the questions and begin to close the engine."""
        self._active = False
        self._camera.pause()
        if self.worker:
            self.worker.close(timeout=0)
            self._unloading = self.worker
            self.worker = None
            self._questions.worker = None

    @property
    def is_saving(self) -> bool:
        """Whether the worker that was last unloaded had a mission to finish."""
        return bool(self._unloading and self._unloading.loaded)

    def wait_until_unloaded(self, timeout: float) -> bool:
        return self._unloading is None or self._unloading.close(timeout)

    def report(self) -> None:
        memory = {"memory": self.worker.health() if self.worker else Health(WARN, UNCONFIGURED)}
        others = {**self._camera.health(self._why_paused()), "queries": self._questions.health()}
        self._diagnostics.publish(memory | others)
        self._overview.publish(self.worker.overview if self.worker else Overview())
        if not (self.worker and self.worker.error):  # which is logged with its traceback or remedy
            self._diagnostics.log_changes(memory | others if self._ready else memory)

    @property
    def _ready(self) -> bool:
        return bool(self.worker and self.worker.ready)

    def _why_paused(self) -> str:
        if not self._active:
            return "Not recording: the node is not active."
        return "" if self._ready else "Not recording: the model is not ready."

    def _poll(self) -> None:
        if self.worker:
            self.worker.watched = self._config.settings.watched
        if not self._why_paused():
            self._camera.record()

    def _on_erased(self) -> None:
        """Latched topics hold pictures too, whether or not anyone listens."""
        self._overview.publish(self.worker.overview if self.worker else Overview(), always=True)
        self._alerts.clear()

    def _observe(self, frame: Frame) -> None:
        if self.worker:
            self.worker.watched = self._config.settings.watched
            self.worker.observe(frame)
