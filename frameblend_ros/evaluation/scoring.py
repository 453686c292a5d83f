"""Rules that say whether a reply matches one expected value."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Literal

from frameblend_ros.records import Span

Rule = Literal["words", "letter", "yes_no", "rekv", "video_mme", "ovo", "ovo_count"]
_LEAD_IN = re.compile(r"(the )?(best|correct)? ?(answer|option)( is|:)", re.IGNORECASE)


def is_correct(rule: Rule, reply: str, expected: Iterable[str]) -> bool:
    return any(_RULES[rule](reply.strip(), value) for value in expected)


def in_spans(t: float, spans: Iterable[Span], ends_count: bool = False) -> bool:
    """A span leaves out its end, where the next scene starts, unless it is one instant."""
    return any(start <= t < end or t == start or (ends_count and t == end) for start, end in spans)


def yes_or_no(text: str) -> str:
    """Return "yes" or "no" if the text opens with that word."""
    opening = re.match(r"\W*(yes|no)\b", text, re.IGNORECASE)
    return opening[1].lower() if opening else ""


def rekv_letter(reply: str) -> str:
    before, bracket, _ = reply.strip().partition(")")
    return before[-1:] if bracket else before[:1]


def folded(text: str) -> str:
    """Remove the differences of case, spacing, Unicode form and apostrophe."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(text.casefold().split())


def _holds_words(reply: str, words: str) -> bool:
    pattern = r"\w*".join(map(re.escape, re.split(r"\*+", folded(words))))
    # Digits joined by a point or a comma are one word, so 3 is not in 3.5.
    whole = rf"(?<!\w)(?!(?<=\d[.,])\d){pattern}(?!\w)(?!(?<=\d)[.,]\d)"
    return bool(re.search(whole, folded(reply)))


def _first(pattern: str, reply: str) -> str:
    found = re.search(pattern, _LEAD_IN.sub("", reply))
    return found[1] if found else ""


_RULES: dict[Rule, Callable[[str, str], bool]] = {
    "words": _holds_words,
    # A letter must stand alone: "Blue" is not B, and "A dog" is not A.
    "letter": lambda reply, letter: (
        _first(r"(?m)^\W*([A-Za-z])(?:[).:]|$)", reply).upper() == letter
    ),
    "yes_no": lambda reply, word: yes_or_no(reply) == word,
    # The benchmarks' own rules are kept, however lenient, so that figures can be compared.
    "rekv": lambda reply, letter: rekv_letter(reply) == letter,
    "video_mme": lambda reply, letter: _first("([A-D])", reply) == letter,
    "ovo": lambda reply, value: value in reply or reply == value[0],
    "ovo_count": lambda reply, count: "".join(re.findall(r"\d", reply)) == count,
}
