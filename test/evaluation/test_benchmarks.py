"""The entries have each benchmark's published shape. Their words are made up."""

import json

import numpy as np
import pytest

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.benchmarks.figures import benchmark_figures, egoschema_submission
from frameblend_ros.evaluation.benchmarks.loading import load_benchmark, read_cases
from frameblend_ros.evaluation.suites import open_video
from frameblend_ros.settings import Settings

OPTIONS = ["A cup.", "A pan.", "A pan.", "A lid."]


def load(folder, name, entries, videos, skip_missing=False):
    for video in videos:
        (folder / video).parent.mkdir(parents=True, exist_ok=True)
        (folder / video).touch()
    (folder / "1_plotQA.json").write_text(json.dumps(entries))
    suite = load_benchmark(name, folder, folder / "1_plotQA.json", skip_missing)
    return [str(path.relative_to(folder)) for path in suite.recordings], list(suite.cases.values())


def conversations(path, *turns, **fields):
    return {"video_id": 7, "video_path": path, "conversations": turns, **fields}


@pytest.mark.parametrize(("name", "video"), [("rvs-ego", "v.mp4"), ("rvs-movie", "v.npy")])
def test_rvs(tmp_path, name, video):
    entry = conversations(
        f"/data/rvs/videos/{video}",
        {"question": "Is it lit?", "answer": "No, it is dark.", "start_time": 0, "end_time": 30},
        {"question": "What is it?", "answer": "Noodles.", "start_time": 30, "end_time": 60},
        duration=90.0,
    )
    videos, (closed, opened) = load(tmp_path, name, [entry], ["v.mp4", "v.npy"])
    assert videos == [video]
    assert (closed.id, closed.rule, closed.expected) == ("7#1", "yes_no", ("no",))
    assert (opened.rule, opened.reference, opened.evidence) == (None, "Noodles.", ((30, 60),))
    assert 59.99 < opened.at < 60


@pytest.mark.parametrize(
    ("name", "of_video", "of_question", "kind"),
    [
        ("ovo-bench", {"task": "EPM"}, {"end_time": 5}, "EPM"),
        ("mlvu", {}, {"question_type": "count"}, "count"),
        ("video-mme", {"duration_category": "long"}, {"question_type": "OCR"}, "long"),
        ("egoschema", {}, {}, ""),
    ],
)
def test_multiple_choice_in_the_shared_format(tmp_path, name, of_video, of_question, kind):
    turn = {"question": "What?", "choices": OPTIONS, "answer": "A pan.", **of_question}
    _, [case] = load(tmp_path, name, [conversations("data/v.mp4", turn, **of_video)], ["v.mp4"])
    assert (case.kind, case.expected, case.question.text) == (kind, ("B",), "What?")
    assert (case.at is None) == (name != "ovo-bench")
    assert case.question.answer_start == "Best option: ("
    assert case.question.prompt == (
        "Question: What?\nOptions:\n(A) A cup.\n(B) A pan.\n(C) A pan.\n(D) A lid.\n"
        "Only give the best option."
    )


def test_official_ovo_bench(tmp_path):
    choice = {"question": "What?", "answer": "A cup.", "options": OPTIONS, "gt": 2}
    tasks = [
        {"task": "OJR", "realtime": 4.2, **choice},
        {"task": "REC", "activity": "jump", "test_info": [{"realtime": 9, "count": 3}] * 2},
        {"task": "SSR", "test_info": [{"realtime": 2, "step": "fold it", "type": 1}]},
        {"task": "CRR", "question": "Who?", "test_info": [{"realtime": 3, "type": 0}]},
    ]
    entries = [{"id": i, "video": "b/v.mp4", **task} for i, task in enumerate(tasks)]
    videos, cases = load(tmp_path, "ovo-bench", entries, ["src/a/v.mp4", "src/b/v.mp4"])
    assert videos == ["src/b/v.mp4"]
    assert [case.expected[0] for case in cases] == ["C", "3", "3", "Yes", "No"]
    assert [round(case.at, 1) for case in cases] == [5, 9, 9, 2, 3]
    assert "A. A cup.; B. A pan.; C." in cases[0].question.prompt
    assert "fold it" in cases[3].question.prompt


def test_official_mlvu(tmp_path):
    essay = {"video": "v.mp4", "duration": 9.0, "question": "What?", "answer": "A lid."}
    entries = [essay | {"candidates": OPTIONS, "question_type": "plotQA"}, essay]
    videos, [case] = load(tmp_path, "mlvu", entries, ["1_plotQA/v.mp4", "2_needle/v.mp4"])
    assert (videos, case.kind, case.expected) == (["1_plotQA/v.mp4"], "plotQA", ("D",))
    assert load_benchmark("mlvu", tmp_path, tmp_path, False).cases == {0: case}


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_official_video_mme(tmp_path, form):
    entry = {"videoID": "-x", "question_id": "001-2", "duration": "short", "task_type": "OCR"}
    entry |= {"question": "What?", "options": ["A. One.", "B. Two."], "answer": "B"}
    _, [case] = load(tmp_path, "video-mme", [entry], ["data/-x.mkv"])
    if form == "parquet":
        table = pytest.importorskip("pyarrow").Table.from_pylist([entry])
        pytest.importorskip("pyarrow.parquet").write_table(table, tmp_path / "test.parquet")
        case = load_benchmark("video-mme", tmp_path, tmp_path / "test.parquet", False).cases[0]
    assert (case.id, case.kind, case.reference) == ("001-2", "short", "(B) Two.")


def test_official_egoschema_scores_only_the_public_subset(tmp_path):
    options = {f"option {i}": f"Thing {i}." for i in range(5)}
    entries = [{"q_uid": u, "google_drive_id": "x", "question": "Why?", **options} for u in "ab"]
    (tmp_path / "subset_answers.json").write_text('{"b": 0}')
    _, cases = load(tmp_path, "egoschema", entries, ["a.mp4", "b.mp4"])
    assert [(case.rule, case.expected) for case in cases] == [(None, ()), ("rekv", ("A",))]


def test_a_submission_holds_no_formula():
    answers = [{"id": "a", "text": "E) x"}, {"id": "=1+1", "text": "?"}, {"id": "c", "text": ""}]
    assert egoschema_submission(answers).split() == ["q_uid,answer", "a,4", "'=1+1,0", "c,0"]


def test_missing_videos_and_wrong_files_are_named(tmp_path):
    turn = {"question": "What?", "choices": OPTIONS, "answer": None}
    entries = [conversations("a.mp4", turn), conversations("b.mp4", turn)]
    with pytest.raises(UserError, match=r"lacks 1 .* a\.mp4.*--skip-missing"):
        load(tmp_path, "egoschema", entries, ["b.mp4"])
    assert load(tmp_path, "egoschema", entries, [], skip_missing=True)[0] == ["b.mp4"]
    with pytest.raises(UserError, match="could be any of"):
        load(tmp_path, "egoschema", entries, ["x/a.mp4", "y/a.mp4"])
    with pytest.raises(UserError, match=r"entry 2, .*no 'options'"):
        load(tmp_path, "video-mme", [entries[1], {"question": "What?"}], [])


def test_ovo_bench_averages_tasks_and_then_categories():
    real_time = dict.fromkeys(["OCR", "ACR", "ATR", "STU", "FPD", "OJR"], 0.6)
    tasks = real_time | {"EPM": 0.1, "ASI": 0.2, "HLD": 0.3}
    expected = {"real_time": 0.6, "backward": 0.2, "real_time_and_backward": 0.4}
    assert benchmark_figures("ovo-bench", tasks) == pytest.approx(expected)
    tasks |= dict.fromkeys(["REC", "SSR", "CRR"], 0.7)
    assert benchmark_figures("ovo-bench", tasks)["total"] == pytest.approx(0.5)


def test_a_frame_array_runs_at_one_frame_a_second(tmp_path):
    np.save(tmp_path / "v.npy", np.arange(5, dtype=np.uint8).repeat(48).reshape(5, 4, 4, 3))
    frames = open_video(tmp_path / "v.npy", Settings()).frames()
    assert [(frame.t, frame.rgb.max()) for frame in frames] == [(0, 0), (2, 2), (4, 4)]
    np.save(tmp_path / "features.npy", np.zeros((5, 8)))
    with pytest.raises(UserError, match="uint8 frames"):
        open_video(tmp_path / "features.npy", Settings())


def test_an_mlvu_answer_may_be_worded_differently_from_its_option(tmp_path):
    entry = {"video": "a.mp4", "question": "What?", "question_type": "findNeedle"}
    entry |= {"candidates": ["Rowing", "Throwing the ball", "Kicking the ball"]}
    (tmp_path / "2.json").write_text(
        json.dumps([entry | {"answer": "Kicking a red ball"}, entry | {"question": ""}])
    )
    [(_, case)] = read_cases("mlvu", tmp_path)
    assert case.expected == ("C",)
