"""~/find, ~/picture and verdicts, through a node with the published models."""

import io
import json

import PIL.Image
import pytest
import skimage.data
from frameblend_ros.msg import Alert
from frameblend_ros.srv import Tell
from ros_harness import image, running_node

from frameblend_ros.cli.main import main
from frameblend_ros.errors import UserError
from frameblend_ros.records import Verdict
from frameblend_ros.ros.qos import ALERTS
from frameblend_ros.settings import Settings


@pytest.mark.real_model
def test_a_program_can_tell_what_was_seen(ros_home, capsys):
    with running_node(Settings(device="cpu", stale_after=3600, mission_dir="none")) as node:
        node.wait_until_ready()
        camera = node.camera()
        node.client.watch(["cat"])
        for photo in (skimage.data.rocket(), skimage.data.chelsea()):
            camera.show(message=image(photo))
        client = node.client

        (sighting,) = client.find("cat").sightings
        seen = sighting.evidence
        assert (sighting.start, seen.id, seen.camera) == (2, 1, f"{node.namespace}/image")
        assert seen.box and seen.wall_ns
        assert PIL.Image.open(io.BytesIO(client.picture(seen.id))).size == (451, 300)
        with pytest.raises(UserError, match="no frame"):
            client.picture(99)
        assert main(["find", "--node", node.name, "forklift", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["verdict"] == "not_seen"

        late = node.listen(Alert, "alerts", ALERTS)
        node.wait(lambda: late)
        [alert] = late
        assert (alert.thing, alert.event, alert.sighting.evidence.id) == ("cat", Alert.APPEARED, 1)
        reply = node.call(Tell, question="Did you see a cat?")
        assert reply.verdict == "seen" and len(str(reply)) < 300

        assert client.ask("How many cats are there?").value == 1
        assert client.query("When was that?").understood.startswith("time of: cats")
        assert node.query("When was that?").thing == ""  # another caller

        assert node.set_parameter("stale_after", 0.1).successful
        assert client.query("Did you see a forklift?").verdict == Verdict.UNSURE
        assert client.find("forklift").verdict == Verdict.UNSURE
