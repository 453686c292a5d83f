"""Runs the real node apart from any robot, for the demo, the benchmark and the tests."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from ament_index_python import get_package_prefix

from frameblend_ros.ros.launching import STOP_SECONDS, write_overrides


def private_graph(ros_home: Path) -> dict[str, str]:
    """Environment variables that keep DDS on this machine, in a domain picked at random."""
    variables = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(1 + secrets.randbelow(100)),
        "ROS_HOME": str(ros_home),
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
    if os.environ.get("ROS_DISTRO") == "humble":  # later distros warn about this one
        variables["ROS_LOCALHOST_ONLY"] = "1"
    return variables


@contextmanager
def node_process(
    parameters: Mapping[str, Any], namespace: str, log: IO[Any] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Start the installed `frameblend_node`, and stop it as Ctrl-C would."""
    executable = Path(get_package_prefix("frameblend_ros"), "lib/frameblend_ros/frameblend_node")
    given = {name: value for name, value in parameters.items() if value is not None}
    with TemporaryDirectory() as scratch:
        command = [sys.executable, str(executable), "--ros-args", "-r", f"__ns:={namespace}"]
        command += ["--params-file", str(write_overrides(given, Path(scratch)))]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(timeout=STOP_SECONDS + 5)
            finally:
                process.kill()
