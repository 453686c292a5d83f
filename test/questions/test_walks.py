"""Real, continuous footage, through the command that users run."""

import json

import pytest

from frameblend_ros.cli.main import main


@pytest.mark.real_model
def test_the_corridors_are_answered_and_nothing_is_invented(test_data, tmp_path):
    walk = test_data / "walks/corridors"
    assert main(["eval", f"{walk}.mp4", f"--questions={walk}.jsonl", f"--out={tmp_path}"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["correct"] >= 8 and summary["frames"] == 42
    assert (summary["verdicts"]["invented"], summary["verdicts"]["absent"]) == (0, 4)
