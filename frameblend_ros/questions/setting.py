"""Takes the mission's own names, of places and of cameras, out of a question."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from frameblend_ros.questions.naming import is_participle
from frameblend_ros.questions.words import (
    DETERMINERS,
    MARKS,
    SMALL_WORDS,
    Sentence,
    Word,
    read_words,
    unaccented,
)

_INSIDE = ("in", "at", "inside", "within", "into", "through", "around", "on")
_CAMERA_WORDS = ("camera", "cam", "kamera", "camara", "telecamera")
_SECOND_PERSON = {"does": "do", "has": "have", "is": "are"}
_SYNONYMS = {"back": "rear", "forward": "front"}


class Names(NamedTuple):
    places: Sequence[str] = ()
    cameras: Sequence[str] = ()


class Setting(NamedTuple):
    place: str = ""
    is_the_thing: bool = False  # "where is bay 3?"
    unknown_place: str = ""  # "bay 7", where only other bays are named
    camera: str = ""


def cut_setting(sentence: Sentence, names: Names) -> tuple[Sentence, Setting]:
    sentence, camera = _cut_camera(sentence, names.cameras)
    typed = [unaccented(word.typed) for word in sentence.words]
    forms = [word.form for word in sentence.words]
    spelt = {name: _tokens(name) for name in names.places}
    for exact in (True, False):
        for name, tokens in sorted(spelt.items(), key=lambda item: -len(item[1])):
            for at in range(len(typed) - len(tokens) + 1):
                end = at + len(tokens)
                if not all(map(partial(_fits, exact), typed[at:end], tokens)):
                    continue
                start = at - (at > 0 and forms[at - 1] in DETERMINERS)
                if (
                    end < len(forms)
                    and forms[end] not in SMALL_WORDS | MARKS
                    and not is_participle(forms[end])
                ):
                    continue  # "the kitchen door"
                inside = start > 0 and forms[start - 1] in _INSIDE
                words = sentence.words[: start - inside] + sentence.words[end:]
                setting = Setting(name, not inside, camera=camera)
                if not exact:
                    setting = Setting(unknown_place=" ".join(typed[at:end]), camera=camera)
                return sentence._replace(words=words), setting
    return sentence, Setting(camera=camera)


def _tokens(name: str) -> list[str]:
    words = read_words(name.replace("_", " ")).words
    return [unaccented(word.typed) for word in words[len(words) > 1 and words[0].form == "the" :]]


def _fits(exact: bool, typed: str, token: str) -> bool:
    return typed == token or (not exact and typed.isdigit() and token.isdigit())


def _cut_camera(sentence: Sentence, cameras: Sequence[str]) -> tuple[Sentence, str]:
    """A camera goes by the parts of its topic that the others lack."""
    parts = {
        name: {_plain(part) for part in re.findall(r"[a-z]+|\d+", name.lower())} for name in cameras
    }
    words = sentence.words
    for at, word in enumerate(words):
        for start, end in ((at - 2, at + 1), (at - 1, at + 1), (at, at + 2)):
            named = {_plain(w.form) for w in words[max(0, start) : end] if w is not word}
            fitting = [name for name in cameras if named and named <= parts[name]]
            if unaccented(word.typed) in _CAMERA_WORDS and len(fitting) == 1 and start >= 0:
                start -= start > 0 and words[start - 1].form in DETERMINERS
                by = start > 0 and words[start - 1].form in (*_INSIDE, "with", "from", "by")
                you = [] if by else [Word("you", "you")]
                rest = words[: start - by] + you + words[end:]
                before = rest[start - 1].form if you and start else ""
                if before in _SECOND_PERSON:
                    rest[start - 1] = Word(_SECOND_PERSON[before], _SECOND_PERSON[before])
                return sentence._replace(words=rest), fitting[0]
    return sentence, ""


def _plain(word: str) -> str:
    return _SYNONYMS.get(word, word)
