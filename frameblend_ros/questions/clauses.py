"""Splits a sentence into clauses, and finds the one that asks and the thing that it names."""

from itertools import pairwise

from frameblend_ros.questions.naming import (
    ABSTRACT,
    Phrase,
    Thing,
    is_participle,
    phrases,
    thing_at,
)
from frameblend_ros.questions.things import CATEGORIES
from frameblend_ros.questions.words import (
    ADVERBS,
    AUXILIARIES,
    BACK_REFERENCES,
    COMMANDS,
    DETERMINERS,
    MARKS,
    QUESTION_WORDS,
    VERBS,
    Sentence,
)

ASKING = AUXILIARIES | QUESTION_WORDS | COMMANDS | {"any", "tell", "describe", "looking", "count"}


class Clause:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.forms = [word.form for word in sentence.words]
        self.phrases = [self._trimmed(p) for p in phrases(self.forms, sentence.language)]
        self.opening = next((form for form in self.forms if form in ASKING), "")

    def has(self, *wordings: str) -> bool:
        text = f" {' '.join(self.forms)} "
        return any(f" {wording} " in text for wording in wordings)

    def subject(self) -> Phrase | None:
        """The thing that the question takes to be there, ahead of one that it asks for."""
        if self._asks_for_a_means():
            return None
        given = [phrase for phrase in self.phrases if not self._is_asked_for(phrase)]
        others = [p for p in given if self.forms[p.start : p.stop] != ["robot"]]  # may be ourselves
        kinds = [p for p in self.phrases if self.forms[p.stop - 1].removesuffix("s") in CATEGORIES]
        return next(iter(others or given or kinds), None)

    def sought(self) -> Thing | None:
        asked_for = next(filter(self._is_asked_for, self.phrases), None)
        return asked_for and thing_at(self.sentence, asked_for, with_event=False)

    def refers_back(self) -> bool:
        """Whether "it" or the like comes before any name."""
        subject = self.subject()
        lead = self.forms[: subject.start] if subject else self.forms
        if self.has("is it", "was it") and subject and self.sentence.language != "en":
            return False
        back = BACK_REFERENCES.intersection(lead) or self.has("was that")
        return bool(back) and not self.has("there")

    def _is_asked_for(self, phrase: Phrase) -> bool:
        """As in "what fruit", and "what kind of trousers"."""
        if self.forms[: phrase.start][-1:] == ["colour"]:  # "what colour coat did he wear?"
            return False
        lead = [f for f in self.forms[: phrase.start + 1] if f not in ABSTRACT and f != "of"]
        lead = lead if self.forms[phrase.start] in ABSTRACT else lead[:-1]
        return bool(lead) and lead[-1] in ("what", "which") and not self.has("what of")

    def _asks_for_a_means(self) -> bool:
        """In "where can I take a nap?", no noun is the thing."""
        for place, (modal, who) in enumerate(pairwise(self.forms)):
            pair = {modal, who}
            if self.forms[place + 2 : place + 3] == ["like"]:
                continue
            if pair & {"can", "could", "should", "would"} and pair & {"i", "we"}:
                if self.phrases and self.phrases[0].stop < place and self.has("there", "any"):
                    return False  # "is there a cloth that I could use?"
                return not {"find", "get", "see", "locate"}.intersection(
                    self.forms[place + 2 : place + 3]
                )
        return self.has("can be used")

    def _trimmed(self, phrase: Phrase) -> Phrase:
        """Leave out a last word that can only be the verb, or what is said of the thing."""
        start, stop = phrase
        while (
            self.forms[start] in ABSTRACT
            and self.forms[start - 1 : start] in (["what"], ["which"])
            and stop - start > 1
        ):
            start += 1
        if stop - start < 2 or self.sentence.language != "en" or self.forms[stop - 2] == "'s":
            return Phrase(start, stop)
        lead = [form for form in self.forms[:start] if form not in DETERMINERS | ADVERBS]
        rest = [form for form in self.forms[stop:] if form not in MARKS]
        has_verb = any(form in VERBS or is_participle(form) for form in rest)
        lacks_verb = (
            lead[-1:] in (["do"], ["does"], ["did"]) and not has_verb and "have" not in rest
        )
        lacks_state = lead in (["is"], ["are"], ["was"], ["were"]) and rest[:1] in ([], ["or"])
        # "The cloth the robot folds", "the ball that the player kicks"
        takes_object = (
            bool(rest)
            and rest[0] in DETERMINERS
            and self.forms[stop - 1].endswith("s")
            and not lead
        )
        return Phrase(start, stop - (lacks_verb or lacks_state or takes_object))


def clauses_of(sentence: Sentence) -> list[Clause]:
    parts: list[list] = [[]]
    following = [word.form for word in sentence.words[1:]]
    for word, after in zip(sentence.words, [*following, ""], strict=False):
        joins = word.form in ("and", "but", "so") and after in ASKING | {"i"}
        if word.form in MARKS or (joins and not {w.form for w in parts[-1]} <= QUESTION_WORDS):
            parts.append([])
        else:
            parts[-1].append(word)
    return [Clause(sentence._replace(words=words)) for words in parts if words] or [
        Clause(sentence)
    ]


def the_question(clauses: list[Clause]) -> Clause:
    """The first that opens as a question or an order does. A story may come before it."""

    def rank(clause: Clause) -> int:
        first = next((form for form in clause.forms if form not in ADVERBS), "")
        if first in ASKING - {"if"} and clause.forms[:2] != ["when", "you"]:
            return 2
        return bool(QUESTION_WORDS.intersection(clause.forms) - {"if"} or clause.has("looking for"))

    return max(
        clauses, key=lambda clause: (rank(clause), bool(clause.subject()) and not rank(clause))
    )


def where_the_thing_is_named(asked: Clause, clauses: list[Clause]) -> tuple[Clause, Phrase | None]:
    if asked.refers_back() or is_bare(asked):
        earlier = clauses[: clauses.index(asked)]
        for clause in (*reversed(earlier), *clauses[len(earlier) + 1 :]):
            if clause.phrases and clause.forms != ["robot"]:
                verb = next((i for i, form in enumerate(clause.forms) if form in VERBS), 0)
                objects = [phrase for phrase in clause.phrases if phrase.start > verb]
                if asked.has("it"):
                    objects = [p for p in objects if clause.forms[p.start] != "person"]
                return clause, (objects or clause.phrases)[0]
        return asked, None
    return asked, asked.subject()


def is_bare(clause: Clause) -> bool:
    """As in "where?", "how many?" and "what colour?"."""
    words = QUESTION_WORDS | {"and", "many", "long", "ago", "times", "time", "colour", "exactly"}
    return bool(clause.forms) and words.issuperset(clause.forms)
