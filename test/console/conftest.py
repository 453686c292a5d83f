import shutil
from urllib.request import urlopen

import numpy as np
import pytest

from frameblend_ros.camera.sampler import SECOND
from frameblend_ros.cli.demo_mission import pose_message, write_bag, write_mission
from frameblend_ros.console.access import TOKEN_VARIABLE
from frameblend_ros.recordings.messages import image_message


def pytest_pycollect_makemodule():
    pytest.importorskip("playwright", reason="needs Playwright: run ./dev test")


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop while it runs
def browser():
    from playwright.sync_api import sync_playwright

    paths = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (path := next(paths, None)):
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Fails the test if a script does, or if the page asks another computer for anything."""
    with browser.new_context(
        viewport={"width": 1280, "height": 800}, has_touch=True, timezone_id="UTC"
    ) as context:
        page = context.new_page()
        errors = []
        urls = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:", "blob:")) for url in urls)


@pytest.fixture(scope="session")
def hour_long_bag(tmp_path_factory):
    """A frame and a pose every 2 s, and a new view every 2 minutes."""

    def messages():
        for t in range(0, 3601, 2):
            stamp_ns = (1_800_000_000 + t) * SECOND
            blocks = np.random.default_rng(t // 120).integers(0, 256, (3, 4, 3), np.uint8)
            yield pose_message(t / 200, stamp_ns)
            yield image_message(blocks.repeat(16, 0).repeat(16, 1), "/image", stamp_ns)

    return write_bag(tmp_path_factory.mktemp("console") / "patrol", messages())


@pytest.fixture(scope="session")
def mission_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("console") / "mission"


@pytest.fixture(scope="session")
def console(hour_long_bag, mission_dir, tiny_flags):
    """The address of a console on the bag. Its answers are long, so that they stream."""
    from console_harness import running

    flags = [*tiny_flags, "--max-tokens", 1024, "--mission-dir", mission_dir]
    flags += ["--focus-context", "false"]  # so that a tiny model's loops last long enough to stop
    with running("console", hour_long_bag, "--port", 0, *flags) as url:
        yield url


@pytest.fixture(scope="module")
def patrol_console(tmp_path_factory):
    """The published models on the demo's photos, with named places, and leave to forget."""
    from console_harness import running

    folder = tmp_path_factory.mktemp("patrol")
    (folder / "places.yaml").write_text("porch: [[-1, -2], [2, 2]]\nlab: [[2, -2], [9, 2]]")
    flags = ["--places", folder / "places.yaml", "--watch", "person", "--allow-forget", "true"]
    flags += ["--index-fps", 0, "--port", 0]
    with running("console", write_mission(folder / "bag"), *flags, OMP_NUM_THREADS="2") as url:
        yield url


@pytest.fixture(scope="session")
def saved_console(console, mission_dir):
    """The address, with its token, of a second console on the mission that the first has saved."""
    from console_harness import running

    with urlopen(f"{console}events") as events:
        assert any(b'"phase": "read"' in line for line in events)
    token = {TOKEN_VARIABLE: "a long token; with & in it"}
    with running("console", mission_dir, "--port", 0, "--max-tokens", 2, **token) as url:
        yield url
