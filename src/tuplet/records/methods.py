"""The methods by name, and the options that only the rankers have."""

from dataclasses import dataclass, field

from tuplet.errors import InputError
from tuplet.records.default_method import CorrectedScorer
from tuplet.records.matching.scorer import built_in_scorer
from tuplet.records.method import Method
from tuplet.records.mixture.settings import Settings

DEFAULT = "mixture"
METHODS = (DEFAULT, "arank", "likelihood")
RULES = ("full", "candidates")

_DEFAULT_NEGATIVES = 4


@dataclass
class RankerOptions:
    """`Aligner` explains them. A fitted ranker shares this object, so `rule` may be changed after fitting."""

    rule: str = "full"
    together: list[str] = field(default_factory=list)
    negatives: float | None = None
    C: float | None = None

    def check(self, method: str) -> None:
        """Refuse an unknown method, and options that do not suit it."""
        if method not in METHODS:
            raise InputError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
        if self.rule not in RULES:
            raise InputError(f"There is no rule {self.rule!r}. Choose one of {', '.join(RULES)}.")
        if method == DEFAULT and self != RankerOptions():
            raise InputError("rule, together, negatives and C belong to the methods arank and likelihood.")


def new_method(name: str, options: RankerOptions, settings: Settings) -> Method:
    """A method that is ready to be fitted."""
    if name == DEFAULT:
        return CorrectedScorer(built_in_scorer(), settings)

    from tuplet.estimators.candidate_ranker import CandidateRanker
    from tuplet.records.ranker.model import RankerMethod

    loss = "hinge" if name == "arank" else "likelihood"
    strength = 1 / options.C if options.C else "auto"
    negatives = options.negatives or _DEFAULT_NEGATIVES
    return RankerMethod(CandidateRanker(loss, c=strength, negatives=negatives, background=1), options)
