import functools
import logging
import os
from pathlib import Path

import pytest

from frameblend_ros.settings import Settings

# A sourced ROS's launch plugin installs a logger class that hides records from caplog.
logging.setLoggerClass(logging.Logger)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Maps a family's name to a folder of random weights."""
    from tiny_models import save_tiny_model

    @functools.cache
    def folder_of(family, **sizes):
        return save_tiny_model(family, tmp_path_factory.mktemp(family), **sizes)

    return folder_of


@pytest.fixture(scope="session")
def tiny_values(tiny_model):
    models = {"model": tiny_model("smolvlm"), "scene_index": tiny_model("siglip")}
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
