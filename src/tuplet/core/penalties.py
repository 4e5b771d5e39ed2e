"""Penalties on one block of parameters, and their proximal operators."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tuplet.core.arrays import Floats, singular_squares

# A strength that keeps a label with no example at a finite bias, and is worth far less than one observation.
WEAK_RIDGE = 0.01


class Penalty(Protocol):
    def metric(self, curvature: Floats) -> Floats:
        """The nearest thing to the loss's `curvature` whose inverse `prox` can take as its step."""

    def prox(self, block: Floats, step: Floats) -> tuple[Floats, float]:
        """argmin_W penalty(W) + Σ (W − block)² / (2 step), and the penalty there."""


@dataclass(frozen=True)
class Ridge:
    """strength / 2 × ‖W‖². Each entry may take its own step, and each column may have its own strength."""

    strength: float | Floats

    @staticmethod
    def typical_strength(curvature: Floats, total_weight: float) -> float:
        """Where a search may start: as a Gaussian prior, this expects scores of about ±1."""
        return float(curvature.sum()) / total_weight

    def metric(self, curvature: Floats) -> Floats:
        return curvature + self.strength

    def prox(self, block: Floats, step: Floats) -> tuple[Floats, float]:
        shrunk = block / (1 + step * self.strength)
        return shrunk, float((self.strength * np.square(shrunk).sum(axis=0)).sum()) / 2


@dataclass(frozen=True)
class NuclearNorm:
    """strength × the sum of W's singular values. The whole block takes one step."""

    strength: float

    @staticmethod
    def typical_strength(curvature: Floats, total_weight: float) -> float:
        """Where a search may start: the spectral norm of noise with the gradient's variances."""
        return sum(float(curvature.sum(axis=axis).max(initial=0)) ** 0.5 for axis in (0, 1)) / 2

    def metric(self, curvature: Floats) -> Floats:
        return curvature.max(initial=0, keepdims=True)

    def prox(self, block: Floats, step: Floats) -> tuple[Floats, float]:
        threshold = step.item() * self.strength  # σ ← max(σ − threshold, 0)
        tall, squares, axes = singular_squares(block)
        kept = squares > threshold**2
        values, axes = np.sqrt(squares[kept]), axes[:, kept]
        shrunk = (((tall @ axes) * (1 - threshold / values)) @ axes.T).astype(block.dtype)
        return shrunk if tall.shape == block.shape else shrunk.T, self.strength * float((values - threshold).sum())
