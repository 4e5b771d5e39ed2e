"""The estimators' base class: a model file with every setting, so that a loaded one can be cloned and refitted."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.io.model_values import from_json, to_json


class Estimator(BaseEstimator):
    KIND: ClassVar[str]  # names the estimator in its model file
    SAVED: ClassVar[tuple[str, ...]]  # the attributes that the file holds, which are also its keys

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, which `tuplet.load` opens."""
        check_is_fitted(self, "coef_")
        arrays: dict[str, np.ndarray] = {}
        metadata = {name: to_json(value, arrays) for name, value in self.state().items()}
        write_model(path, ModelFile(self.KIND, metadata, arrays))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file that `save` wrote."""
        file = read_model(path, cls.KIND)
        return cls.from_state({name: from_json(value, file.arrays) for name, value in file.metadata.items()})

    def state(self) -> dict[str, Any]:
        """The saved attributes by name. Not every fit sets them all: `feature_names_in_` needs a data frame."""
        return {name: getattr(self, name) for name in self.SAVED if hasattr(self, name)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The inverse of `state`. A setting that an older file lacks keeps its default."""
        estimator = cls()
        for name in cls.SAVED:
            if name in state:
                setattr(estimator, name, state[name])
        return estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags
