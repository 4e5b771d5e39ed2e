"""Tell a caption that is not English. Names and Latin species must not make an English one seem so."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from tuplet.text.lexicon import NEVER_LABELS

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
    spelt = [word for word in words if word[0].isalpha()]
    common = [word.lower() for place, word in enumerate(spelt) if not (place and word.istitle())]
    if not _ONLY_ENGLISH.isdisjoint(common) or sum(map(_is_english, common)) >= _KNOWN * len(common):
        return None
    if any(word.endswith("ing") and len(word) > 5 and _is_english(word) for word in common):
        return None
    latin = all(char < "\u0250" for word in spelt for char in word)
    strange = [word for word in spelt if not (word.istitle() or _is_english(word.lower()))]
    # Names, one rare word, or a couple in a very short caption, prove nothing.
    if latin and (len(strange) < 2 or len(spelt) < 4) and _NOT_ENGLISH.isdisjoint(common):
        return None
    ranked = _identifier().rank(" ".join(words))
    return ranked[0][0] if ranked[0][1] - dict(ranked)["en"] > _CLEARLY else None


@lru_cache(maxsize=100_000)
def _is_english(word: str) -> bool:
    from lemminflect import getAllLemmas

    return word in _SMALL_WORDS or bool(getAllLemmas(word.rpartition("-")[2]))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
