"""The estimators' base class: a model file with every setting, so that a loaded one can be cloned and refitted."""

import os
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tuplet.core.potentials import Potentials
from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.io.values import from_json, to_json


class Estimator(BaseEstimator):
    KIND: ClassVar[str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which `tuplet.load` opens."""
        check_is_fitted(self, "coef_")
        arrays: dict[str, Any] = {}
        write_model(
            path, ModelFile(self.KIND, {name: to_json(value, arrays) for name, value in self.state().items()}, arrays)
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        file = read_model(path, cls.KIND)
        return cls.from_state({name: from_json(value, file.arrays) for name, value in file.metadata.items()})

    def state(self) -> dict[str, Any]:
        """Settings and fitted attributes as plain values, less the trial model of the search."""
        state = {name: None if name == "held_out_" else value for name, value in vars(self).items()}
        if (fitted := state.get("potentials_")) is not None:
            state["potentials_"] = {"weights": fitted.weights, "biases": fitted.biases, "pairwise": fitted.pairwise}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = cls()
        for name, value in state.items():
            setattr(estimator, name, Potentials(**value) if name == "potentials_" else value)
        return estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
