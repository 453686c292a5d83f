"""Seeded damage to a saved mission: a zeroed page, a cut file and a bad record."""

import random
import shutil
from contextlib import suppress

import numpy as np
from tiny_models import frames, picture

from frameblend_ros.errors import UserError
from frameblend_ros.records import Frame, Status
from frameblend_ros.store import shelf
from frameblend_ros.store.journal import Journal

PAGE = 4096
FRAMES = 100


def textured(frame):
    """As large on disk as a real picture, so that a page holds no more of them than it would."""
    noise = picture(int(frame.t), (96, 128)) // 2
    noise += np.random.default_rng(int(frame.t)).integers(0, 64, noise.shape, "u1")
    return Frame(noise, frame.t, frame.stamp_ns, frame.pose)


def damage(folder, seed):
    dice = random.Random(seed)
    path = dice.choice(sorted(path for path in folder.rglob("*") if path.is_file()))
    data = bytearray(path.read_bytes())
    at = dice.randrange(len(data))
    if seed % 3 == 0:
        start = at - at % PAGE
        data[start : start + PAGE] = bytes(len(data[start : start + PAGE]))
    elif seed % 3 == 1:
        data[at : at + 40] = dice.randbytes(len(data[at : at + 40]))
    else:
        del data[at:]
    path.write_bytes(data)
    return path, bytes(data)


def test_what_is_sound_opens_and_the_rest_is_a_gap(make_engine, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "LOG_RECORDS", 40)
    sound = tmp_path / "sound"
    engine = make_engine(mission_dir=sound, region_index=tiny_model("owlvit"), max_tokens=1)
    for frame in frames(FRAMES):
        engine.observe(textured(frame))
    engine.close()
    losses = []
    for seed in range(100):
        folder = shutil.copytree(sound, tmp_path / "damaged")
        path, data = damage(folder, seed)
        engine.journal = Journal(folder)  # the models stay loaded
        engine._begin()
        assert engine.find("box").status == engine.ask("What do you see?").status == Status.OK
        readable = []
        for key in range(FRAMES):
            with suppress(UserError):
                readable += [key] if engine.picture(key) else []
        engine.observe(frames(1, first=FRAMES)[0])
        covered = engine.ask("Describe it.").coverage
        for key in set(range(FRAMES)) - set(readable):
            assert 2 * key < covered.start or any(a < 2 * key < b for a, b in covered.gaps), seed
        engine.close()
        needed = path.parent.name == "pictures" and path.suffix == ".log"
        assert not needed or path.read_bytes().startswith(data), seed
        losses += [FRAMES - len(readable)] if seed % 3 < 2 else []
        shutil.rmtree(folder)
    assert 0 < max(losses) <= 0.05 * FRAMES
