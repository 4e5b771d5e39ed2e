"""The systems that the first paper compares itself with."""

from tuplet.baselines.dependency import DependencyExtractor
from tuplet.baselines.kcca import KCCA
from tuplet.baselines.spred import SPred

__all__ = ["KCCA", "DependencyExtractor", "SPred"]
