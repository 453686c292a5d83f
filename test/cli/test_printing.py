import json

from frameblend_ros.cli.printing import print_answer
from frameblend_ros.records import Answer, Coverage, Evidence, Latency, Pose, Status

ANSWER = Answer(
    "Where?\x1b[2J",
    "Here.\r\x9b\udc80",
    evidence=(
        Evidence(
            75,
            0,
            1,
            Pose(1, -2, 0, qz=0.5**0.5, qw=0.5**0.5, frame_id="map"),
            b"",
            7,
            box=(0.1, 0.2, 0.3, 0.5),
        ),
        Evidence(3, 0, 0.5, None, b""),
    ),
    latency=Latency(ttft_ms=120, total_ms=340),
    coverage=Coverage(0, 3700, ((10, 70),)),
)


def test_an_answer_says_when_and_where_and_cannot_drive_the_terminal(capsys):
    print_answer(ANSWER, as_json=False)
    assert capsys.readouterr().out.splitlines()[:-1] == [
        r"Q: Where?\x1b[2J",
        r"A: Here.\r\x9b\udc80",
        "   seen     at 0:01:15 (75.0 s), from x=1.00 y=-2.00 z=0.00 yaw=90 deg in map; "
        "id 7, box 0.10 0.20 0.30 0.50",
        "   seen     at 0:00:03 (3.0 s), no pose; id 0",
        "   covers   0:00:00 to 1:01:40, except 0:00:10 to 0:01:10; frames sampled: 0",
        "   latency  first token 120 ms, total 340 ms",
    ]


def test_json_is_one_line_with_the_text_unchanged(capsys):
    print_answer(ANSWER, as_json=True)
    [line] = capsys.readouterr().out.splitlines()
    assert json.loads(line)["text"] == ANSWER.text


def test_a_refusal_gives_its_reason(capsys):
    print_answer(Answer("Q?", status=Status.BUSY, message="Try later."), as_json=False)
    assert "BUSY): Try later." in capsys.readouterr().out
