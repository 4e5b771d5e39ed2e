"""A fitted estimator as a model file, with every setting, so that a loaded one can be cloned and refitted."""

from typing import Any, TypeVar

from tuplet.core.potentials import Potentials
from tuplet.io.model_file import ModelFile
from tuplet.io.values import from_json, to_json

Estimator = TypeVar("Estimator")


def state_of(estimator: Any) -> dict[str, Any]:
    """Its settings and fitted attributes as plain values, less the trial model of the search."""
    state = {name: None if name == "held_out_" else value for name, value in vars(estimator).items()}
    return state | ({"potentials_": vars(state["potentials_"])} if "potentials_" in state else {})


def with_state(estimator: Estimator, state: dict[str, Any]) -> Estimator:
    vars(estimator).update(
        state | ({"potentials_": Potentials(**state["potentials_"])} if "potentials_" in state else {})
    )
    return estimator


def to_file(estimator: Any) -> ModelFile:
    arrays: dict[str, Any] = {}
    return ModelFile(
        estimator.KIND, {name: to_json(value, arrays) for name, value in state_of(estimator).items()}, arrays
    )


def restore(estimator: Estimator, file: ModelFile) -> Estimator:
    return with_state(estimator, {name: from_json(value, file.arrays) for name, value in file.metadata.items()})
