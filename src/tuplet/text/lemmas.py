"""Lower-case lemmas, the same for labels and for gold."""

from functools import lru_cache

# Nouns whose lemma would be another word, or no word.
_AS_WRITTEN = frozenset(
    "clothes corgi glasses graffiti jeans leaves media outskirts pants rapids shorts sunglasses woods".split()
)


@lru_cache(maxsize=100_000)
def _lemma(word: str, part_of_speech: str) -> str:
    from lemminflect import getLemma  # slow to import, and annotating never needs it

    lemmas = getLemma(word, part_of_speech)
    if not lemmas or not lemmas[0]:
        return word
    return lemmas[0].lower()


def noun_lemma(word: str) -> str:
    """The singular, as lemminflect has it."""
    return _lemma(word.lower(), "NOUN") if word else ""


def verb_lemma(word: str) -> str:
    """The base form. A hyphenated predicate counts as its first word that is not a form of "be"."""
    parts = [_lemma(part, "VERB") for part in word.lower().split("-") if part]
    for part in parts:
        if part != "be":
            return part
    return "be" if parts else ""


def lemma(field: str, word: str) -> str:
    """The lemma of `word` as a label of `field`: a verb for the predicate, else a noun."""
    return verb_lemma(word) if field == "predicate" else noun_lemma(word)


@lru_cache(maxsize=100_000)
def noun_label(word: str) -> str:
    """A noun's lemma, unless that would be another word or none at all: "leaves" is not "leave"."""
    from lemminflect import getAllLemmas

    word = word.lower()
    lemma_is_a_guess = not word.endswith(("s", "men")) and not getAllLemmas(word, "NOUN")
    return word if lemma_is_a_guess or word in _AS_WRITTEN else noun_lemma(word)
