"""Plays the rest of the robot around a real node process."""

import io
import itertools
import os
from array import array
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import PIL.Image
from diagnostic_msgs.msg import DiagnosticArray
from frameblend_ros.srv import Query, Tell
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from frameblend_ros.ros.client import Client
from frameblend_ros.ros.conversions import time_to_msg
from frameblend_ros.ros.qos import REQUESTS
from frameblend_ros.ros.sandbox import node_process
from frameblend_ros.ros.session import Session

PATIENCE = 90  # seconds; only a failing test waits this long
START = 1_800_000_000  # the first stamp, in seconds
RELIABLE = ReliabilityPolicy.RELIABLE
BEST_EFFORT = ReliabilityPolicy.BEST_EFFORT
SERVICES = {
    Query: "query",
    Tell: "tell",
    ChangeState: "change_state",
    GetState: "get_state",
    DescribeParameters: "describe_parameters",
    SetParameters: "set_parameters",
}
_numbers = itertools.count()


def new_namespace():
    return f"/robot_{os.getpid()}_{next(_numbers)}"


def picture(seed):
    """Coloured blocks, so that each seed is a new scene."""
    blocks = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    return blocks.repeat(16, 0).repeat(16, 1)


def stamped(message, seconds):
    message.header.stamp = time_to_msg(round(seconds * 1e9))
    return message


def image(rgb, kind=Image, encoding="rgb8"):
    if kind is CompressedImage:
        PIL.Image.fromarray(rgb).save(jpeg := io.BytesIO(), "JPEG")
        return CompressedImage(format="jpeg", data=array("B", jpeg.getvalue()))
    height, width, _ = rgb.shape
    data = array("B", rgb.tobytes())
    return Image(height=height, width=width, step=3 * width, encoding=encoding, data=data)


class Probe(Session):
    """Talks to the node in one namespace."""

    def __init__(self, namespace, log=str):
        super().__init__("test")
        self.namespace = namespace
        self.name = f"{namespace}/frameblend"
        self.log = log
        self.client = Client(self.name, PATIENCE, PATIENCE)
        # Made early, since Fast DDS drops the reply to a client that it has not yet discovered.
        self._services = {
            kind: self.node.create_client(kind, f"{self.name}/{name}", qos_profile=REQUESTS)
            for kind, name in SERVICES.items()
        }
        self._publishers = []
        self._subscriptions = []
        self._reports = []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_report, 1)

    def wait(self, done):
        assert self.spin_until(done, PATIENCE), self.log()

    def service(self, kind):
        self.wait(self._services[kind].service_is_ready)
        return self._services[kind]

    def call(self, kind, **fields):
        future = self.service(kind).call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def query(self, question="What is there?", max_tokens=1, **fields):
        return self.call(Query, question=question, max_tokens=max_tokens, **fields).answer

    def set_parameter(self, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, parameters=[change]).results[0]

    def transition(self, label):
        return self.call(ChangeState, transition=Transition(label=label)).success

    def state(self):
        return self.call(GetState).current_state.label

    def listen(self, kind, name, qos=1000):
        """Return a list that fills with the topic's messages while the probe spins."""
        messages = []
        topic = f"{self.name}/{name}"
        self._subscriptions.append(self.node.create_subscription(kind, topic, messages.append, qos))
        self.wait(lambda: self.node.count_publishers(topic))
        self.next_report()  # by when the node has heard of the subscription too
        return messages

    def publisher(self, kind, name, reliability=RELIABLE):
        qos = QoSProfile(depth=50, reliability=reliability)
        self._publishers.append(self.node.create_publisher(kind, f"{self.namespace}/{name}", qos))
        return self._publishers[-1]

    def subscribers(self, name):
        found = self.node.get_subscriptions_info_by_topic(f"{self.namespace}/{name}")
        return [(s.topic_type.rpartition("/")[2], s.qos_profile.reliability) for s in found]

    def followed_publisher(self, kind, name, reliability=RELIABLE):
        """Return a publisher once the node has subscribed with its type and reliability."""
        publisher = self.publisher(kind, name, reliability)
        self.wait(lambda: self.subscribers(name) == [(kind.__name__, reliability)])
        self.wait(publisher.get_subscription_count)
        return publisher

    def camera(self, kind=Image, reliability=RELIABLE, start=START):
        return Camera(self, self.followed_publisher(kind, "image", reliability), start)

    def next_report(self):
        self._reports.clear()
        self.wait(lambda: self._reports)
        return self._reports[-1]

    def diagnosis(self, part, words, reports=5, meanwhile=lambda: None):
        """Return the part's status once it says these words. Reports come at 1 Hz."""
        for _ in range(reports + 1):  # the first may be an old one
            meanwhile()
            status = self.next_report().get(part)
            if status and words in status.message:
                return status
        raise AssertionError(f"{part} never said {words!r}: {status}\n{self.log()}")

    def counts(self, part):
        self.next_report()
        return {entry.key: entry.value for entry in self.next_report()[part].values}

    def wait_until_ready(self):
        self.diagnosis("memory", "Ready", reports=PATIENCE)

    def tidy(self):
        while self._publishers:
            self.node.destroy_publisher(self._publishers.pop())
        while self._subscriptions:
            self.node.destroy_subscription(self._subscriptions.pop())

    def close(self):
        self.client.close()
        super().close()

    def _keep_report(self, report):
        prefix = f"{self.name[1:]}: "
        if parts := {s.name[len(prefix) :]: s for s in report.status if s.name.startswith(prefix)}:
            self._reports.append(parts)


class Camera:
    """Stamps its frames one default sampling period apart, so that tests need not wait."""

    def __init__(self, probe, publisher, start):
        self.probe = probe
        self.publisher = publisher
        self.stamp = start

    def send(self, message=None, stamp=None):
        message = message or image(picture(next(_numbers)), self.publisher.msg_type)
        self.publisher.publish(stamped(message, self.stamp if stamp is None else stamp))

    def show(self, count=1, message=None):
        """Send new frames, each until the node has it."""
        for _ in range(count):
            before = self.probe.query().frames

            def arrived(before=before):
                return self.probe.query().frames > before

            self.send(message)
            if self.publisher.qos_profile.reliability == BEST_EFFORT:
                while not self.probe.spin_until(arrived, 1) and self.probe.process.poll() is None:
                    self.send(message)
            self.probe.wait(arrived)
            self.stamp += 2


@contextmanager
def running_node(settings, namespace=None, **parameters):
    namespace = namespace or new_namespace()
    with (
        NamedTemporaryFile() as log,
        node_process(asdict(settings) | parameters, namespace, log=log) as process,
        closing(Probe(namespace, Path(log.name).read_text)) as probe,
    ):
        probe.process = process
        yield probe
