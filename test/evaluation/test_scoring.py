import pytest

from frameblend_ros.evaluation.scoring import in_spans, is_correct
from frameblend_ros.evaluation.summary import wilson_interval


@pytest.mark.parametrize(
    ("rule", "expected", "right", "wrong"),
    [
        ("words", "red", ["RED.", "It is red-ish", "(red)"], ["covered", "reddish", ""]),
        ("words", "wood*", ["Wooden blocks", "wood"], ["plywood"]),
        ("words", "tool chest", ["a Tool\n chest"], ["tool, chest"]),
        ("words", "3", ["It is 3.", "3, I think"], ["13", "3.5", "0.3", "3,000"]),
        ("words", "c++", ["in C++ code"], ["cc"]),
        ("words", "didn't", ["I didn\u2019t"], ["did"]),
        ("words", "café", ["CAFE\u0301"], ["cafe"]),
        ("letter", "B", ["B) red", "(b)", "B", "The answer is B."], ["Blue", "A) B", "B52", ""]),
        ("letter", "A", ["A. dog"], ["A dog"]),
        ("yes_no", "no", ["No, it is not.", " no"], ["Nothing", "Yes, no doubt"]),
        ("rekv", "B", ["B) red", "It is (B)", "Blue"], ["A) B", ""]),
        ("video_mme", "C", ["Best answer: C", "Answer: (C)"], ["B or C", ""]),
        ("ovo", "B", ["A or B"], ["b"]),
        ("ovo", "Yes", ["Yes.", "Y"], ["yes"]),
        ("ovo_count", "12", ["12 times", "1 or 2"], ["twelve", "120"]),
    ],
)
def test_rules(rule, expected, right, wrong):
    assert [reply for reply in right + wrong if is_correct(rule, reply, [expected])] == right


def test_a_span_holds_its_start_but_not_its_end():
    assert [t for t in range(10) if in_spans(t, [(1, 3), (7, 7)])] == [1, 2, 7]


@pytest.mark.parametrize(("right", "total"), [(0, 20), (1, 1), (33, 39), (81, 263)])
def test_intervals_match_scipy(right, total):
    stats = pytest.importorskip("scipy.stats")
    expected = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert wilson_interval(right, total) == pytest.approx(tuple(expected))
