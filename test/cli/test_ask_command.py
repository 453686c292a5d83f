import json
import subprocess
import sys

import pytest
from made_recordings import SECOND, START, camera, pose, write_bag

from frameblend_ros.cli.main import main
from frameblend_ros.engine import Engine


@pytest.fixture
def bag(tmp_path):
    poses = [("/pose", now, pose(i / 2, now)) for i, (_, now, _) in enumerate(camera(range(9)))]
    messages = sorted([*poses, *camera(range(9))], key=lambda message: message[1])
    return write_bag(tmp_path / "bag", messages)


@pytest.fixture
def ask(tiny_flags, capsys):
    def run(*arguments):
        status = main(["ask", *tiny_flags, "--json", "--max-tokens=4", *map(str, arguments)])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_each_question_gets_a_line_with_when_and_where(ask, bag):
    status, answers = ask(bag, "One?", "Two?", "--since", 3, "--until", -1)
    assert status == 0
    assert [(a["question"], a["frames"]) for a in answers] == [("One?", 5), ("Two?", 5)]
    assert answers[0]["evidence"]
    for seen in answers[0]["evidence"]:
        assert seen["t"] in (4, 6)
        assert (seen["stamp"], seen["pose"]["x"]) == (START / SECOND + seen["t"], seen["t"] / 2)


def test_find_prints_a_line_for_each_thing(tiny_flags, tiny_model, bag, capsys):
    del tiny_flags[(unused := tiny_flags.index("--max-tokens")) : unused + 2]
    flags = [*tiny_flags, "--region-index", tiny_model("owlvit"), "--json"]
    assert main(["find", str(bag), "box", "red door", *flags]) == 0
    findings = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [finding["thing"] for finding in findings] == ["box", "red door"]
    assert all(bool(f["sightings"]) == (f["verdict"] != "not_seen") for f in findings)


def test_no_answer_is_a_failure(ask, bag):
    status, [answer] = ask(bag, "What?", "--since", 500)
    assert (status, answer["status"]) == (1, "no_frames")


def test_an_interrupted_replay_goes_on_and_another_is_refused(ask, bag, tmp_path, monkeypatch):
    saving = ("--mission-dir", tmp_path / "mission")
    with monkeypatch.context() as patch:
        observe = Engine.observe

        def interrupted(engine, frame):
            if frame.t > 3:
                raise KeyboardInterrupt
            return observe(engine, frame)

        patch.setattr(Engine, "observe", interrupted)
        assert ask(bag, "What?", *saving) == (130, [])
    _, [first] = ask(bag, "What?", *saving)
    assert (first["frames"], first["coverage"]) == (5, {"start": 0, "end": 8, "gaps": []})
    assert ask(bag, "What?", *saving, "--fps", 1) == (2, [])
    status, [again] = ask(tmp_path / "mission", "What?")
    assert (status, again["frames"]) == (0, first["frames"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "bag", " "], "empty"),
        (["find", "bag"], "a thing to find"),
        (["ask", "absent", "What?"], "No such file"),
        (["ask", "bag", "What?", "--image-topic", "/pose"], "PoseStamped"),
        (["eval", "bag", "--questions", "bad.csv", "--out", "out"], "line 3"),
    ],
)
def test_mistakes_are_caught_before_torch_is_imported(bag, arguments, cause, pytestconfig):
    (bag.parent / "bad.csv").write_text("question,at\nOne?,1\nTwo?,soon\n")
    script = (
        f"import sys; sys.path.insert(0, {str(pytestconfig.rootpath)!r})\n"
        "sys.modules['torch'] = None\n"
        "from frameblend_ros.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=bag.parent, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
