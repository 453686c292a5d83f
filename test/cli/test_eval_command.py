import json
import shutil
import subprocess
import sys
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from made_recordings import camera, numbered, write_bag, write_video

from frameblend_ros.cli.main import main
from frameblend_ros.evaluation.run import Run

HOSTILE = '=1+1 <script>alert(1)</script><img src=x onerror="alert(2)"> {{ 7 * 7 }}'
QUESTIONS = [
    {"id": "end", "kind": "recall", "question": "What?", "accept": ["zebra"], "evidence": [0, 99]},
    {"id": "early", "kind": "now", "question": "What?", "at": 3.9, "evidence": [[4, 99]]},
    {"id": "exact", "question": "Which?", "at": 4, "choices": ["one", "two"], "answer": "two"},
    {"id": HOSTILE, "kind": HOSTILE, "question": HOSTILE, "accept": [HOSTILE]},
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def write_questions(folder, questions):
    (folder / "q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in questions))


def answers(folder):
    return [json.loads(line) for line in (folder / "answers.jsonl").read_text().splitlines()]


def untimed(folder):
    return [
        (a["id"], a["text"], a["frames"], [e["t"] for e in a["evidence"]]) for a in answers(folder)
    ]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def flags(tiny_flags):
    return ["eval", *map(str, tiny_flags), "--max-tokens=6"]


@pytest.fixture
def evaluate(tmp_path, flags):
    write_bag(tmp_path / "bag", camera(range(20)))
    write_questions(tmp_path, QUESTIONS)

    def run(*more, out="out"):
        paths = [tmp_path / "bag", "--questions", tmp_path / "q.jsonl", "--out", tmp_path / out]
        return main([*flags, *map(str, paths), *more])

    return run


def test_questions_see_nothing_later_than_their_time(evaluate, tmp_path):
    assert evaluate() == 0
    end, early, exact, _ = answers(tmp_path / "out")
    assert [answer["frames"] for answer in (end, early, exact)] == [10, 2, 3]
    assert (end["best_evidence_correct"], early["any_evidence_correct"]) == (True, False)
    assert (end["correct"], early["correct"]) == (False, None)
    figures = summary(tmp_path / "out")
    assert [figures[name] for name in ("questions", "scored", "frames")] == [4, 3, 10]
    assert figures["ms_per_frame"] > 0

    words = [word for word in end["text"].split() if word.strip("*")]
    write_questions(tmp_path, [{"question": "What?", "accept": words}])
    assert evaluate(out="again") == 0
    assert summary(tmp_path / "again")["correct"] == 1


def test_the_report_is_self_contained_and_keeps_text_as_text(evaluate, tmp_path):
    evaluate()
    page = Page(tmp_path / "out" / "report.html")
    assert HOSTILE in page.texts
    assert answers(tmp_path / "out")[3]["question"] == HOSTILE
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) >= len(QUESTIONS)
    assert all(source.startswith("data:image/jpeg;base64,/9j/") for source in sources)


def test_an_interrupted_run_resumes_to_the_same_answers(evaluate, tmp_path, monkeypatch):
    save = Run.save

    def save_then_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Run, "save", save_then_interrupt)
        assert evaluate() == 130
    kept = contents(tmp_path / "out" / "progress")
    assert len(kept) == 1
    assert (evaluate(), evaluate(out="whole")) == (0, 0)
    assert kept.items() < contents(tmp_path / "out").items()
    assert untimed(tmp_path / "out") == untimed(tmp_path / "whole")


def test_other_results_are_never_overwritten(evaluate, tmp_path, capsys):
    evaluate()
    before = contents(tmp_path / "out")
    assert evaluate() == 0
    assert (evaluate("--fps=1"), evaluate("--baseline=recent")) == (2, 2)
    write_questions(tmp_path, QUESTIONS[:1])
    shutil.rmtree(tmp_path / "bag")
    write_bag(tmp_path / "bag", camera(range(1, 21)))
    assert evaluate() == 2
    errors = capsys.readouterr().err
    assert all(
        f"in {what}." in errors for what in ("fps", "baseline", "the recording, the questions")
    )
    assert contents(tmp_path / "out") == before
    (tmp_path / "report.html").write_text("mine")
    assert (evaluate(out="."), evaluate(out="report.html")) == (2, 2)


def test_a_mistyped_model_does_not_claim_the_folder(evaluate, tmp_path):
    assert evaluate("--model", str(tmp_path)) == 2
    assert evaluate() == 0


def test_baselines_and_settings_compare_in_one_report(evaluate, tmp_path):
    (tmp_path / "fast.yaml").write_text("fps: 1\n")
    changes = ["baseline=recent", "baseline=uniform", str(tmp_path / "fast.yaml")]
    assert evaluate("--retrieve-frames=3", *(f"--compare={change}" for change in changes)) == 0
    runs = {summary(folder)["name"]: folder for folder in (tmp_path / "out/compare").iterdir()}
    recent, uniform = (sorted(untimed(runs[name])[0][3]) for name in changes[:2])
    assert recent == list(range(20 - 2 * len(recent), 20, 2))
    assert uniform[0] < 6 < 12 < uniform[-1]
    assert summary(runs[changes[2]])["frames"] == 20
    assert set(changes) < set(Page(tmp_path / "out" / "report.html").texts)


@pytest.mark.parametrize("more", ["--compare=fps", "--compare=baseline=best", "--judge=localhost"])
def test_a_wrong_option_writes_nothing(evaluate, tmp_path, more):
    assert evaluate(more) == 2
    assert not (tmp_path / "out").exists()


def test_egoschema_runs_to_a_submission_with_no_answers_known(flags, tmp_path):
    entry = {"q_uid": "clip", "question": "Why?", **{f"option {i}": "So." for i in range(5)}}
    (tmp_path / "questions.json").write_text(json.dumps([entry]))
    write_video(tmp_path / "clip.mp4", [numbered(0), numbered(1)], [0, 2000])
    paths = [str(tmp_path), f"--questions={tmp_path}/questions.json", f"--out={tmp_path}/out"]
    assert main([*flags, *paths, "--benchmark=egoschema"]) == 0
    assert (tmp_path / "out/submission.csv").read_text().startswith("q_uid,answer\nclip,")
    assert [summary(tmp_path / "out")[name] for name in ("scored", "frames")] == [0, 2]


@pytest.fixture
def rvs(tmp_path, flags):
    """The command line for three short videos, less its --out."""
    turns = [
        {"question": "Is it lit?", "answer": "Yes.", "start_time": 0, "end_time": 4},
        {"question": "What is it?", "answer": "A lamp.", "start_time": 0, "end_time": 7},
    ]
    entries = [{"video_id": i, "video_path": f"{i}.npy", "conversations": turns} for i in range(3)]
    (tmp_path / "rvs.json").write_text(json.dumps(entries))
    for video in range(3):
        np.save(tmp_path / f"{video}.npy", [numbered(10 * video + i) for i in range(10)])
    return [*flags, str(tmp_path), "--benchmark=rvs-movie", f"--questions={tmp_path}/rvs.json"]


def test_two_torchrun_workers_give_the_answers_of_one(rvs, tmp_path, pytestconfig):
    assert main([*rvs, f"--out={tmp_path}/one"]) == 0
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *local, "-m", "frameblend_ros.cli", *rvs, f"--out={tmp_path}/two"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Replay 2 of 2" in done.stderr
    assert "Replay 1 of 1" in done.stderr
    assert untimed(tmp_path / "two") == untimed(tmp_path / "one")
    assert [answer["frames"] for answer in answers(tmp_path / "two")] == [2, 4] * 3


@pytest.fixture
def judge(monkeypatch):
    """A chat server on this machine, which gives its `replies` in turn. None is an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            reply = server.replies.pop(0)
            self.send_response(200 if reply else 429)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_only_open_answers_go_to_the_judge_and_only_once(rvs, judge, tmp_path, monkeypatch):
    monkeypatch.setenv("FRAMEBLEND_JUDGE_KEY", "made-up")
    offline = [*rvs, f"--out={tmp_path}/out"]
    judged = [*offline, f"--judge={judge.url}"]
    assert main(offline) == 0
    assert summary(tmp_path / "out")["scored"] == 3

    judge.replies = ["{'pred': 'yes', 'score': 5}", "I cannot say.", None]
    assert main(judged) == 2
    assert [answer["correct"] for answer in answers(tmp_path / "out")[1::2]] == [True, None, None]
    judge.replies = ['```json\n{"pred": "No", "score": 1}\n```', '{"score": 3, "pred": "yes"}']
    assert main(judged) == 0
    assert [answer["correct"] for answer in answers(tmp_path / "out")[1::2]] == [True, False, True]
    assert summary(tmp_path / "out")["judge_score"] == 3
    assert main([*judged, "--judge-model=another"]) == 2

    path, key, body = judge.requests[0]
    assert (path, key, body["temperature"]) == ("/v1/chat/completions", "Bearer made-up", 0)
    assert "A lamp." in body["messages"][1]["content"]
