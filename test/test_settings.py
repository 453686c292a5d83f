"""Settings as users type and save them."""

import runpy
from pathlib import Path

import pytest

from frameblend_ros.cli.config_file import read_config
from frameblend_ros.errors import UserError
from frameblend_ros.settings import Settings

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config"


def test_text_is_converted():
    typed = {
        "fps": "2",
        "merge_still_frames": "False",
        "retrieve_frames": 8.0,
        "cache_budget": "auto",
    }
    assert Settings().updated(typed) == Settings(
        fps=2.0, merge_still_frames=False, retrieve_frames=8
    )


@pytest.mark.parametrize(
    "values, cause",
    [
        ({"fsp": 1}, "no setting named fsp. Did you mean fps"),
        ({"fps": "fast"}, "fps must be a number"),
        ({"fps": "nan"}, "fps must be a number"),
        ({"fps": 0}, "fps must be from"),
        ({"max_tokens": 1.5}, "whole number"),
        ({"max_tokens": True}, "whole number"),
        ({"rotate": 45}, "one of 0, 90, 180, 270"),
        ({"memory": None}, "memory has no value"),
    ],
)
def test_a_bad_value_is_named(values, cause):
    with pytest.raises(UserError, match=cause):
        Settings().updated(values)


@pytest.mark.parametrize(
    "text",
    [
        "fps: 2",
        "\ufeff/**:\r\n  ros__parameters:\r\n    fps: 2\r\n    use_sim_time: true",
        "amcl: {ros__parameters: {beams: 60}}\nrobot: {frameblend: {ros__parameters: {fps: 2}}}",
        "/robot/frameblend: {ros__parameters: {fps: 2}}",
    ],
)
def test_config_files_are_read_as_ros_reads_them(tmp_path, text):
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8", newline="")
    assert read_config(tmp_path / "a.yaml") == {"fps": 2}


def test_the_settings_page_is_current(capsys):
    """To renew it: ./dev run python scripts/write_settings_page.py > docs/settings.md"""
    runpy.run_path(str(ROOT / "scripts/write_settings_page.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/settings.md").read_text()


@pytest.mark.parametrize("path", sorted(CONFIG.rglob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_are_valid(path):
    assert read_config(path) and Settings().updated(read_config(path))


def test_a_pasted_space_in_a_list_is_a_plain_one():
    assert Settings(watch="person,\xa0open\xa0door ").watched == ("person", "open door")
