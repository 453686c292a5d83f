import functools
import logging
import os
from pathlib import Path

import pytest
import torch
from tiny_models import frames, save_tiny_model

from frameblend_ros.engine import Engine
from frameblend_ros.settings import Settings

# A sourced ROS's launch plugin installs a logger class that hides records from caplog.
logging.setLoggerClass(logging.Logger)

PAPER = {"scene_index": "none", "focus_context": False, "recent_frames": 0}


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Maps a family's name to a folder of random weights."""

    @functools.cache
    def folder_of(family, **sizes):
        return save_tiny_model(family, tmp_path_factory.mktemp(family), **sizes)

    return folder_of


@pytest.fixture(scope="session")
def tiny_values(tiny_model):
    # Random weights would find things at random, so looking is off but for the tests of it.
    models = {
        "model": tiny_model("smolvlm"),
        "scene_index": tiny_model("siglip"),
        "region_index": "none",
    }
    return {**models, "device": "cpu", "dtype": "float32", "max_tokens": 8}


@pytest.fixture(scope="session")
def tiny_settings(tiny_values):
    return Settings(**tiny_values)


@pytest.fixture(scope="session")
def tiny_flags(tiny_values):
    return [
        word
        for name, value in tiny_values.items()
        for word in ("--" + name.replace("_", "-"), str(value))
    ]


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("FRAMEBLEND_TEST_DATA")
    if not folder:
        pytest.skip("FRAMEBLEND_TEST_DATA does not name a folder of real clips and bags")
    return Path(folder)


@pytest.fixture
def inference(request):
    """Tiny models are slower on several threads, and much slower on a busy machine."""
    usual = torch.get_num_threads()
    torch.set_num_threads(usual if request.node.get_closest_marker("real_model") else 1)
    with torch.inference_mode():
        yield
    torch.set_num_threads(usual)


@pytest.fixture
def make_engine(tiny_settings, tiny_model, inference):
    """Builds an engine on a tiny model, and shows it `seen` frames. `paper` drops our additions."""
    engines = []

    def make(family="smolvlm", seen=0, paper=False, read_only=False, **values):
        values = {"model": tiny_model(family), **(PAPER if paper else {}), **values}
        engines.append(Engine(tiny_settings.updated(values), read_only))
        for frame in frames(seen):
            engines[-1].observe(frame)
        return engines[-1]

    yield make
    for engine in engines:
        engine.close()
