"""The launch files, under launch_pytest and under `ros2 launch`."""

import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from ament_index_python import get_package_share_directory
from frameblend_ros.msg import Answer, Latency
from ros_harness import PATIENCE, Probe, new_namespace

from frameblend_ros.cli.demo_mission import write_mission

REASON = "needs launch, launch_ros and launch_pytest, which the ROS wheels lack"
launch_pytest = pytest.importorskip("launch_pytest", reason=REASON)
pytest.importorskip("launch_ros", reason=REASON)

from launch.actions import IncludeLaunchDescription, RegisterEventHandler, SetLaunchConfiguration  # noqa: E402
from launch.event_handlers import OnProcessStart  # noqa: E402
from launch.launch_description_sources import AnyLaunchDescriptionSource  # noqa: E402

from launch import LaunchDescription  # noqa: E402


@pytest.fixture
def arguments(tiny_flags):
    names = [flag.removeprefix("--").replace("-", "_") for flag in tiny_flags[::2]]
    return dict(zip(names, map(str, tiny_flags[1::2]), strict=True), namespace=new_namespace())


@pytest.fixture
def probe(arguments):
    with closing(Probe(arguments["namespace"])) as probe:
        yield probe


@pytest.fixture
def started():
    """The ids of the processes that the launch has started."""
    return []


def including(name, arguments, started):
    path = Path(get_package_share_directory("frameblend_ros"), "launch", name)
    return LaunchDescription(
        [
            SetLaunchConfiguration("memory", "a parent's own"),
            RegisterEventHandler(OnProcessStart(on_start=lambda e, _: started.append(e.pid))),
            IncludeLaunchDescription(
                AnyLaunchDescriptionSource(str(path)),
                launch_arguments=arguments.items(),
            ),
            launch_pytest.actions.ReadyToTest(),
        ]
    )


@launch_pytest.fixture
def egocentric(arguments, started):
    return including("egocentric.launch.py", arguments, started)


@launch_pytest.fixture
def replay(arguments, started, tmp_path):
    bag = {"bag": str(write_mission(tmp_path / "bag")), "rate": "8"}
    return including("replay.launch.py", arguments | bag, started)


@pytest.mark.launch(fixture=egocentric)
def test_the_node_answers_and_after_a_crash_resumes_the_current_mission(probe, started, ros_home):
    camera = probe.camera()
    camera.show(3)
    answers = probe.listen(Answer, "answer")
    latencies = probe.listen(Latency, "latency")
    answer = probe.query()
    assert (answer.status, answer.frames) == (Answer.OK, 3)
    probe.wait(lambda: answer in answers and answer.latency in latencies)

    probe.client.reset()
    camera.show(2)
    assert probe.counts("memory")["mission_dir"].startswith(str(ros_home))
    psutil.Process(started[0]).kill()
    probe.wait(lambda: len(started) == 2)
    probe.next_report()
    probe.wait_until_ready()
    assert probe.counts("memory")["frames"] == "2"


@pytest.mark.launch(fixture=replay)
def test_replay_plays_a_bag_on_simulated_time(probe):
    probe.wait(lambda: probe.query().frames == 8)
    answer = probe.query()
    assert all(seen.has_pose for seen in answer.evidence)
    assert 0 <= answer.header.stamp.sec - answer.evidence[0].stamp.sec <= 16


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs the ros2 command")
@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["egocentric.launch.py", "fps:=fast"], "fps must be a number"),
        (["egocentric.launch.py", "image_topik:=a"], "Did you mean image_topic?"),
        (["egocentric.launch.py", "config:=missing.yaml"], "no config file missing.yaml"),
        (["replay.launch.py", "bag:=missing.mcap", "autostart:=false"], "Cannot open"),
    ],
)
def test_a_refusal_ends_the_launch_with_no_respawn(given, words):
    command = ["ros2", "launch", "frameblend_ros", *given]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.stdout + result.stderr).count(words) == 1
