"""The methods by name, and the options that only the rankers have."""

from dataclasses import dataclass, field

from tuplet.errors import InputError
from tuplet.records.corrected import CorrectedScorer
from tuplet.records.matching.scorer import built_in_scorer
from tuplet.records.method import Method
from tuplet.records.mixture.settings import Settings

DEFAULT = "mixture"
METHODS = (DEFAULT, "arank", "likelihood")
RULES = ("full", "candidates")


@dataclass
class RankerOptions:
    """The rule may be changed after fitting."""

    rule: str = "full"
    together: list[str] = field(default_factory=list)
    negatives: float | None = None
    C: float | None = None

    def check(self, method: str) -> None:
        if method not in METHODS or self.rule not in RULES:
            raise InputError(
                f"Choose a method from {METHODS} and a rule from {RULES}, not {method!r} and {self.rule!r}."
            )
        if method == DEFAULT and self != RankerOptions():
            raise InputError("rule, together, negatives and C belong to the methods arank and likelihood.")


def new_method(name: str, options: RankerOptions, settings: Settings) -> Method:
    if name == DEFAULT:
        return CorrectedScorer(built_in_scorer(), settings)

    from tuplet.estimators.candidate_ranker import CandidateRanker
    from tuplet.records.ranker.model import Ranked

    loss = "hinge" if name == "arank" else "likelihood"
    strength = 1 / options.C if options.C else "auto"
    return Ranked(CandidateRanker(loss, c=strength, negatives=options.negatives or 4, background=1), options)
