"""Small closed classes of English words, in lower case."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Pronouns that point back to someone already named.
REFERRING = _words("he she it they who which that one another other others both each")
STANDS_FOR = {"someone": "person", "somebody": "person", "everyone": "people", "everybody": "people"}

NEVER_LABELS = REFERRING | _words(
    """i me my mine myself we us our ours ourselves you your yours yourself him his himself her hers herself
    its itself them their theirs themselves each-other one-another whom whose what where this these those
    there here something anything nothing everything anyone anybody nobody none some any all many several few
    two three four five six seven eight nine ten a an the and or but of in on at to by for from with as
    monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow circa
    january february april june july august september october november december"""
)

MALE = _words("man boy guy gentleman father dad son brother husband groom grandfather uncle male policeman fisherman")
FEMALE = _words("woman girl lady mother mom mum daughter sister wife bride grandmother aunt female ballerina")
PEOPLE = MALE | FEMALE | _words("person people child kid adult teenager couple family crowd player worker")

# Words that stand in a role's place in a sentence, but would tell nobody anything as its label.
VAGUE = _words(
    "group pair lot bunch number kind type set thing object item piece part picture photo photograph image view"
)
WORN = _words(
    """shirt t-shirt jacket hat coat dress shorts pants jeans trousers uniform suit sweater helmet glasses sunglasses
    goggles clothes clothing outfit costume top vest cap wetsuit jersey collar gear sweatshirt swimsuit bikini trunk
    skirt scarf glove boot shoe sandal hoodie bandanna bandana headband headphone mask robe overalls snowsuit tie
    backpack purse leash harness attire apron blouse gown necklace tattoo"""
)
BODY = _words(
    "hair beard mohawk mouth hand face head tongue arm leg back foot eye ear nose neck cheek shoulder knee lap tail"
)
COLOURS = _words("red blue black white green yellow pink orange purple brown grey gray")
BEARINGS = _words("background foreground front side left right center centre middle distance direction down up camera")

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


@lru_cache(maxsize=100_000)
def is_word(token: str) -> bool:
    """Whether `token` could be a label: two letters or more, with no digit and no mark but hyphens."""
    return len(token) > 1 and _WORD.fullmatch(token) is not None
