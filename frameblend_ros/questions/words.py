"""Splits a question into words, and gives each small word its English form."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = word_set(
    "a the my your our his her their its any some this that these those another each every both no "
    "two three four five several"
)
PREPOSITIONS = word_set(
    """in on at to of from with by near next beside besides behind under underneath beneath above
    over below between inside outside into onto through across along around against for about off
    up down out past towards toward without within among opposite before after since until during
    like than as apart except"""
)
PRESENT_AUXILIARIES = word_set("is are am do does can could will would should shall may might must")
PAST_AUXILIARIES = word_set("was were did has have had been")
AUXILIARIES = PRESENT_AUXILIARIES | PAST_AUXILIARIES
QUESTION_WORDS = word_set("what which who whose where when how why whether if")
BACK_REFERENCES = word_set("it them they he she him one")
PRONOUNS = BACK_REFERENCES | word_set("i you we me us myself yourself there here mine ones")
SEEING = word_set(
    """see sees seen saw seeing notice noticed spot spotted observe observed detect detected
    encounter encountered find finds found locate located pass passed come came comes meet met"""
)
COMMANDS = word_set(
    "find locate show take bring lead guide point direct go drive navigate get fetch look search"
)
VERBS = (
    SEEING
    | COMMANDS
    | word_set(
        """be being having tell know remember recall think want need help check describe say says
        said leave left leaves put keep kept lose lost misplaced forgot went gone going goes got
        took taken make made use used give grab head point looking looks happen happened
        happening appear appeared appears seem seems stay stayed stood stands sit sits sat lie
        lies lay hang hangs hung wear wears wore hold holds held enter entered arrive arrived visit
        visited walk walks walked ran remain remains contain contains written count stand
        run bump catch cant
        summarise summarize recap wondering trying let thanks thank"""
    )
)
ADVERBS = word_set(
    """please hey hi hello ok okay sorry so and or but not still now ever just currently presently
    right anywhere somewhere again yet already also really exactly earlier recently lately maybe
    possibly first last ago many much long often all else too very then only most more far
    visible present nearby ahead away back today yesterday tonight unusual strange odd suspicious
    nearest closest latest current other same whole entire total while because well-lit
    relative various few"""
)
COLOURS = (
    "red",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "pink",
    "brown",
    "black",
    "white",
    "grey",
)
MARKS = word_set(". , ; ? !")
SMALL_WORDS = DETERMINERS | PREPOSITIONS | AUXILIARIES | QUESTION_WORDS | PRONOUNS | VERBS | ADVERBS

_TOKEN = re.compile(
    r"\d+(?:[:.]\d+)*(?:st|nd|rd|th)?\b|\d+|[^\W\d_]\w*(?:['-]\w+)*|[.,;?!]|(?<=\d)-"
)
_CONTRACTIONS = {
    "n't": "not",
    "'ve": "have",
    "'re": "are",
    "'m": "am",
    "'d": "would",
    "'ll": "will",
}


class Word(NamedTuple):
    form: str  # in English if it is a small word, and otherwise as typed, in lower case
    typed: str


class Sentence(NamedTuple):
    words: list[Word]
    language: str


def read_words(text: str) -> Sentence:
    text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'").replace("\u2013", "-")
    tokens = _TOKEN.findall(
        re.sub("est-ce qu[e']", " ", re.sub("'+", "'", text)).replace("first aid", "first-aid")
    )
    readings = {language: _read(tokens, language) for language in ("en", *_lexicon())}
    language = max(readings, key=lambda language: _known(readings[language], language))
    words = readings[language]
    if language == "en":
        words = [word._replace(form=_mended(word.form)) for word in words]
    return Sentence(words, language)


def unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _known(words: list[Word], language: str) -> int:
    """How many typed words are small words of this language. English wins a tie."""
    table = _lexicon()[language]
    typed = {unaccented(word.typed) for word in words}
    return sum(word in table or (language == "en" and word in SMALL_WORDS) for word in typed)


def _read(tokens: list[str], language: str) -> list[Word]:
    table = _lexicon()[language]
    words = []
    for token in tokens:
        for part in [token] if unaccented(token) in table else _split(token, language):
            forms = table.get(unaccented(part), part).split()
            words += [Word(form, part) for form in forms]
    return words


def _split(token: str, language: str) -> list[str]:
    if language != "en":
        return re.split("['-]", token)
    for ending, word in _CONTRACTIONS.items():
        if token.endswith(ending):
            stem = token.removesuffix(ending)
            return [{"ca": "can", "wo": "will"}.get(stem, stem), word]
    stem = token.removesuffix("'s")
    return [token] if stem == token else [stem, "is" if stem in SMALL_WORDS else "'s"]


def _mended(form: str) -> str:
    """Undo two swapped letters or a doubled one in a small word. Other slips may be real words."""
    if form in SMALL_WORDS or len(form) < 3:
        return form
    swaps = (form[:i] + form[i + 1] + form[i] + form[i + 2 :] for i in range(len(form) - 1))
    slips = {*swaps, re.sub(r"(.)\1$", r"\1", form), form + "e" if form.startswith("wh") else ""}
    common = QUESTION_WORDS | word_set(
        "the you have did does seen find show take many last first there"
    )
    return min(slips & common, default=form)


@cache
def _lexicon() -> dict[str, dict[str, str]]:
    # BaseLoader, since YAML would take `on` and `no` for booleans.
    tables = yaml.load(Path(__file__).with_name("lexicon.yaml").read_bytes(), yaml.BaseLoader)
    return {
        language: {word: english for english, words in table.items() for word in words.split()}
        for language, table in tables.items()
    }
