"""Split English text into sentences of words."""

import re
import unicodedata

_TOKEN = re.compile(
    r"""(?:[^\W\d_]\.){2,}                                      # U.S., a.m.
      | \b(?:MRS?|DR|ST|MT|Mrs?|Ms|Dr|St|Mt|Ft|Jr|Sr|Prof|Rev|Gov|Sen|Rep|Gen|Col|Capt|Lt|Sgt|Cpl|Pvt
            |Maj|Adm|No|vs|ca|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec|Ave|Blvd|Co|Inc|[A-Z])\.   # abbreviations, initials
      | \d+(?:[.,:/]\d+)+                                       # 3.5, 4/7/1999
      | '[sS]\b
      | \w+(?:-\w+|'(?![sS]\b)\w+)*
      | \S""",
    re.VERBOSE,
)
_ENDS = frozenset(".!?")


def words(text: str) -> list[str]:
    """The words and punctuation marks of `text`, in their own case."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).replace("’", "'"))


def sentences(text: str) -> list[list[str]]:
    """The words of each sentence, without its closing mark."""
    split: list[list[str]] = [[]]
    for word in words(text):
        if word in _ENDS:
            split.append([])
        else:
            split[-1].append(word)
    return [sentence for sentence in split if sentence]
