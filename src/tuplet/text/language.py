"""Recognise a caption that is not English. Names and Latin species must not make an English one seem so."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from tuplet.text.lexicon import NEVER_LABELS

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_ONLY_ENGLISH = frozenset("the and with his her their from while are".split())
# Articles and prepositions of its neighbours. Some are English words too, but not such as captions use.
_NOT_ENGLISH = frozenset(
    """am im auf mit und ein eine einem der die das dem den beim vor le la les un une des du sur dans avec et el los las
    en con una y il nel sul che um uma na com een het op met på och og med ett w z ze""".split()
)
_SMALL_WORDS = NEVER_LABELS | set("into onto through near between during without among beside toward towards".split())
_KNOWN = 0.6  # where this share of the words is in the dictionary, nothing more is asked
_CLEARLY = 6.0  # nats by which another language must beat English


def foreign_language(words: Sequence[str]) -> str | None:
    """The ISO 639 code of the language that these words seem to be in, unless that is English."""
    if not _may_be_foreign([word for word in words if word[0].isalpha()]):
        return None
    ranking = _identifier().rank(" ".join(words))
    best_language, best_score = ranking[0]
    english_score = dict(ranking)["en"]
    return best_language if best_score - english_score > _CLEARLY else None


def _may_be_foreign(words: Sequence[str]) -> bool:
    """Whether there is any reason to ask the identifier, which often errs on a short text."""
    without_names = [word.lower() for place, word in enumerate(words) if place == 0 or not word.istitle()]
    if not _ONLY_ENGLISH.isdisjoint(without_names):
        return False
    if sum(map(_is_english, without_names)) >= _KNOWN * len(without_names):
        return False
    if any(word.endswith("ing") and len(word) > 5 and _is_english(word) for word in without_names):
        return False

    is_latin_script = all(character < "\u0250" for character in "".join(words))
    if not is_latin_script or not _NOT_ENGLISH.isdisjoint(without_names):
        return True
    # Names, one rare word, or a couple in a very short caption, prove nothing.
    unknown = [word for word in words if not (word.istitle() or _is_english(word.lower()))]
    return len(unknown) >= 2 and len(words) >= 4


@lru_cache(maxsize=100_000)
def _is_english(word: str) -> bool:
    from lemminflect import getAllLemmas

    head = word.rpartition("-")[2]
    return word in _SMALL_WORDS or bool(getAllLemmas(head))


@cache
def _identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
