import csv
import json
import random

import pytest

from frameblend_ros.errors import UserError
from frameblend_ros.evaluation.question_file import read_questions
from frameblend_ros.evaluation.tables import MAX_FILE_BYTES
from frameblend_ros.records import Question

CLEAN = (
    '{"id": "a", "question": "Café, how many?", "at": 7.5, "accept": ["three", "3"], '
    '"evidence": [[0, 8], [16, 24.5]]}\n'
    '{"question": "Which?", "choices": ["left", "right"], "answer": "right"}\n'
)


def read(tmp_path, content, name="questions.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(tmp_path / name)


def test_every_field_is_read(tmp_path):
    words, choice = read(tmp_path, CLEAN)
    assert (words.id, words.question, words.at) == ("a", Question("Café, how many?"), 7.5)
    assert (words.expected, words.evidence) == (("three", "3"), ((0, 8), (16, 24.5)))
    assert (choice.id, choice.at, choice.expected) == ("q2", None, ("B",))
    assert choice.question.text == "Which?"
    assert "(A) left\n(B) right\n" in choice.question.prompt


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff\n" + CLEAN.replace("\n", "\r\n\r\n").replace("how ", "how\u00a0"),
        CLEAN.replace("7.5", '"7.5"').replace('"3"', "3").replace('r": "right', 'r": "(b)'),
        "id,question,at,accept,evidence,choices,answer\n"
        'a,"Café, how many?",7.5,"[""three"", ""3""]","[[0, 8], [16, 24.5]]",,\n'
        ",Which?,,,,\"['left', 'right']\",B\n",
        "\ufeffMonday's run;;\r\n\r\nID; Question ;At;Accept;Evidence;Choices;Answer;Notes;\r\n"
        "a;Café, how many?;7,5;three, 3;0-8 | 16-24,5;;;ask Kim;\r\n;;;;;;;;\r\n"
        ";Which?;;;;left | right;Right\r\n",
        "answer\tchoices\tevidence\taccept\tat\tquestion\tid\r"
        "\t\t0-8;16-24.5\tthree;3\t7.5 s\tCafé, how many?\ta\rb\tleft,right\t\t\t\tWhich?",
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('"question": ""', "`question` is missing"),
        ('"question": "a", "Question": "b"', "twice"),
        ('"question": "a",', "not valid JSON"),
        ('"question": "a", "acept": ["b"]', "`accept`"),
        ('"question": "a", "at (s)": 3', "`at`"),
        ('"question": "a", "at": -1', "0 or more"),
        ('"question": "a", "at": "1:30"', "number of seconds"),
        ('"question": "a", "at": NaN', "number of seconds"),
        ('"question": "a", "at": true', "number of seconds"),
        ('"question": "a", "at": "1,500"', "ambiguous"),
        ('"question": "a", "since": 9, "until": 2', "after until"),
        ('"question": "a", "accept": ["*"]', "any answer would match"),
        ('"question": "a", "accept": [["b"]]', "must hold text"),
        ('"question": "a", "accept": "[b"', "not a valid list"),
        ('"question": "a", "answer": "b"', "use `accept`"),
        ('"question": "a", "choices": ["b", "c"]', "needs `answer`"),
        ('"question": "a", "choices": ["b"], "answer": "b"', "2 to 26"),
        ('"question": "a", "choices": ["x", "y"], "answer": 1', "one of the choices"),
        ('"question": "a", "evidence": [[8, 0]]', "after its end"),
        ('"question": "a", "evidence": [1, 2, 3]', "must be spans"),
        pytest.param(f'"question": "{"a" * 8001}"', "limit is 8000", id="long"),
    ],
)
def test_a_fault_names_its_line(tmp_path, fields, cause):
    with pytest.raises(UserError, match=f"line 4: .*{cause}"):
        read(tmp_path, f"{CLEAN}\n{{{fields}}}\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('question,at\n"Two\nlines",1\nWhy, then?,2\n', "line 4: more cells"),
        ('question\nOne?\n"Two?\nThree?\n', "line 3: not valid CSV"),
        ("question\nOne?\nCafé?\n".encode("cp1252"), "line 3: .*UTF-8"),
        ("prompt,accept\nOne?,yes\n", "line 1: .*`question` column"),
        ("question,accept\n", "no questions"),
    ],
)
def test_a_faulty_table_names_its_line(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "bag.mcap").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="64 MiB"):
        read_questions(tmp_path / "bag.mcap")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_text_survives_both_formats(tmp_path, delimiter):
    rng = random.Random(0)
    texts = ["=" + "".join(rng.choices("ab ,;\t\n\"'<\\é\u2028{", k=12)) + "?" for _ in range(200)]
    with (tmp_path / "written.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "question"), *enumerate(texts)])
    lines = "\n".join(json.dumps({"question": text}, ensure_ascii=False) for text in texts)
    for cases in (read_questions(tmp_path / "written.csv"), read(tmp_path, lines)):
        assert [case.question.text for case in cases] == texts


def test_verdicts_and_values_are_read_from_cells(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("question;verdict;value\nA?;Not seen;\nB?;;2-3,5\nC?;seen;4\n")
    assert [(case.verdict and case.verdict.name, case.value) for case in read_questions(path)] == [
        ("NOT_SEEN", None),
        (None, (2, 3.5)),
        ("SEEN", (4, 4)),
    ]
    path.write_text("question,verdict\nA?,maybe\n")
    with pytest.raises(UserError, match=r"line 2.*seen, not_seen or unsure"):
        read_questions(path)


def test_a_point_that_may_group_thousands_is_refused_by_line(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("question;at\nOpen?;90,5\nLit?;1.200\n")
    with pytest.raises(UserError, match=r"line 3.*ambiguous: 1\.200"):
        read_questions(path)
    path.write_text("question,at\nLit?,1.200\n")
    assert read_questions(path)[0].at == 1.2
