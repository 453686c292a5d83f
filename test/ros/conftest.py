"""One node process serves most tests. DDS stays on this machine, in a domain of its own."""

import pytest


def pytest_pycollect_makemodule():
    for module in ("rclpy", "frameblend_ros.msg"):
        pytest.importorskip(module, reason="needs ROS 2 and the built package: run ./dev test")


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    from frameblend_ros.ros.sandbox import private_graph

    home = tmp_path_factory.mktemp("ros_home")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in private_graph(home).items():
            patch.setenv(name, value)
        patch.setenv("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads crawl on a busy machine
        yield home


@pytest.fixture(scope="session")
def tiny_settings(tiny_settings):
    """Unplanned, a tiny model's loops are not cut short, so there is time to cancel them."""
    return tiny_settings.updated({"focus_context": False})


@pytest.fixture(scope="session")
def shared_node(ros_home, tiny_settings):
    from ros_harness import running_node

    with running_node(tiny_settings, pose_topic="pose", mission_dir="", rotation=90) as node:
        node.wait_until_ready()
        yield node


@pytest.fixture
def node(shared_node):
    """The shared node, with an empty mission and no camera."""
    shared_node.client.reset()
    yield shared_node
    shared_node.tidy()
    assert shared_node.process.poll() is None, shared_node.log()


@pytest.fixture
def camera(node):
    """A camera that has shown the node three frames, at 0, 2 and 4 s."""
    camera = node.camera()
    camera.show(3)
    return camera
