"""A shelf against a dictionary."""

import numpy as np
import pytest

from frameblend_ros.store import shelf as shelves
from frameblend_ros.store.shelf import Shelf
from frameblend_ros.store.spill import Spill


@pytest.mark.parametrize("seed", range(8))
def test_it_behaves_like_a_dictionary_wherever_its_records_are(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(shelves, "LOG_RECORDS", 7)
    random = np.random.default_rng(seed)
    shelf = Shelf(tmp_path, Spill())
    expected = {}
    erased = []
    for step in range(300):
        action = random.choice(["put", "flush", "shrink", "erase", "open"], p=[0.6, *[0.1] * 4])
        if action == "put":
            key = int(random.integers(step + 1)) if random.random() < 0.2 else step
            expected[key] = random.bytes(16)
            shelf.put(key, expected[key])
        elif action == "erase":
            keys = np.arange(start := random.integers(step + 1), start + 9)
            erased += [expected.pop(key) for key in keys.tolist() if key in expected]
            shelf.unlist(keys)
            shelf.compact(damaged_too=False)
        elif action == "open":
            shelf.flush()
            shelf = Shelf(tmp_path, Spill())
        else:
            getattr(shelf, action)()
        assert {key: shelf[key] for key in shelf.ids.tolist()} == expected
    rows = np.concatenate(list(shelf.rows(shelf.ids, np.dtype([("data", "V16")]))))
    assert rows.tobytes() == b"".join(expected[key] for key in sorted(expected))
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert erased and not any(data in on_disk for data in erased)
