import pytest
import torch
from tiny_models import frames

from frameblend_ros.engine import Engine

PAPER = {"scene_index": "none", "focus_context": False, "recent_frames": 0}


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


@pytest.fixture(autouse=True)
def threads(request):
    """Tiny models are slower on several threads, and much slower on a busy machine."""
    usual = torch.get_num_threads()
    torch.set_num_threads(usual if request.node.get_closest_marker("real_model") else 1)
    yield
    torch.set_num_threads(usual)


@pytest.fixture
def make_engine(tiny_settings, tiny_model):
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
