"""The arithmetic that all scores share. Every score is in percent."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

Scores: TypeAlias = dict[str, Any]  # as `tuplet evaluate` prints them. The first entry counts what was scored.


def mean_percent(shares: Sequence[float]) -> float:
    """The mean, in percent, or 0 if there are no shares."""
    return 100 * fmean(shares) if shares else 0.0


@dataclass
class MicroAverage:
    """Precision, recall and F1 over the items of all examples together."""

    examples: int = 0
    correct: int = 0
    predicted: int = 0
    gold: int = 0

    def add(self, predicted: Set[object], gold: Set[object]) -> None:
        """Count the items of one more example."""
        self.examples += 1
        self.correct += len(predicted & gold)
        self.predicted += len(predicted)
        self.gold += len(gold)

    def scores(self) -> dict[str, float]:
        return {
            "precision": 100 * self.correct / max(self.predicted, 1),
            "recall": 100 * self.correct / max(self.gold, 1),
            "f1": 200 * self.correct / max(self.predicted + self.gold, 1),
        }
