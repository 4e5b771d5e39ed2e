"""An aligner's model file. Every key is written here by name, and `format1` reads those of 0.1.0 into the same form."""

import os
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, cast

from tuplet.io.model_file import ModelFile, read_model, write_model
from tuplet.io.model_values import from_json, to_json
from tuplet.records.competition import Factors
from tuplet.records.corrections import Corrections
from tuplet.records.default_method import CorrectedScorer
from tuplet.records.limits import Limits
from tuplet.records.matching.scorer import Scorer
from tuplet.records.matching.spelling import Frequencies
from tuplet.records.method import Method
from tuplet.records.methods import DEFAULT, RankerOptions
from tuplet.records.mixture.settings import Settings
from tuplet.records.schema import Facts, Schema

if TYPE_CHECKING:
    from tuplet.records.mixture.model import Mixture
    from tuplet.records.parser.model import Parser
    from tuplet.records.ranker.model import RankerMethod

KIND = "aligner"

State = dict[str, Any]


@dataclass
class SavedAligner:
    """All that a model file holds of an `Aligner`."""

    method: str
    record_id: str | None
    ignore: list[str]
    limits: Limits
    ranker_options: RankerOptions
    training: dict[str, int]
    data: list[str]
    schema: Schema
    model: Method
    parser: "Parser | None"


def write_aligner(path: str | os.PathLike[str], saved: SavedAligner) -> None:
    limits = saved.limits
    options = saved.ranker_options
    schema = saved.schema
    state = {
        "method": saved.method,
        "record_id": saved.record_id,
        "ignore": saved.ignore,
        "limits": {
            "at_most": limits.at_most,
            "at_least": limits.at_least,
            "one_to_one": limits.one_to_one,
            "threshold": limits.threshold,
        },
        "ranker_options": {
            "rule": options.rule,
            "together": options.together,
            "negatives": options.negatives,
            "C": options.C,
        },
        "training": saved.training,
        "data": saved.data,
        "schema": {
            "kinds": schema.kinds,
            "type_field": schema.type_field,
            "drop": schema.drop,
            "learnt": schema.learnt,
            "first_edition": schema.first_edition,
        },
        "model": _method_state(saved.model),
        "parser": _parser_state(saved.parser) if saved.parser else None,
    }
    arrays: dict[str, Any] = {}
    metadata = {name: to_json(part, arrays) for name, part in state.items()}
    write_model(path, ModelFile(KIND, metadata, arrays))


def read_aligner(path: str | os.PathLike[str]) -> SavedAligner:
    file = read_model(path, KIND)
    state = {name: from_json(part, file.arrays) for name, part in file.metadata.items()}
    if file.format == 1:
        from tuplet.records.format1 import migrated

        state = migrated(state)
    options = RankerOptions(**state["ranker_options"])
    model = _corrected(state["model"]) if state["method"] == DEFAULT else _ranked(state["model"], options)
    return SavedAligner(
        method=state["method"],
        record_id=state["record_id"],
        ignore=state["ignore"],
        limits=Limits(**state["limits"]),
        ranker_options=options,
        training=state["training"],
        data=state["data"],
        schema=Schema(**state["schema"]),
        model=model,
        parser=_parser(state["parser"]) if state["parser"] else None,
    )


def _method_state(model: Method) -> State:
    if isinstance(model, CorrectedScorer):
        return _corrected_state(model)
    return _ranked_state(cast("RankerMethod", model))


def _corrected_state(model: CorrectedScorer) -> State:
    """The scorer is saved too: the corrections fit that one, and a later release may ship another."""
    frequencies = model.frequencies
    corrections = model.corrections
    return {
        "scorer": model.scorer.arrays() if model.scorer else None,
        "settings": asdict(model.settings),
        "frequencies": {"words": frequencies.words, "counts": frequencies.counts, "lines": frequencies.lines},
        "mixture": _mixture_state(model.mixture) if model.mixture else None,
        "corrections": {
            "trust": corrections.trust,
            "shift": corrections.shift,
            "before_fit": _factors_state(corrections.before_fit),
            "fit_weights": corrections.fit_weights,
            "fit_share": corrections.fit_share,
            "after_fit": _factors_state(corrections.after_fit),
            "answer_weights": corrections.answer_weights,
            "threshold": corrections.threshold,
        },
    }


def _factors_state(factors: Factors) -> State:
    return {"further": factors.further, "unused": factors.unused, "reused": factors.reused}


def _corrected(state: State) -> CorrectedScorer:
    corrections = dict(state["corrections"])
    corrections["before_fit"] = Factors(**corrections["before_fit"])
    corrections["after_fit"] = Factors(**corrections["after_fit"])
    settings = Settings(**state["settings"])
    return CorrectedScorer(
        scorer=Scorer.from_arrays(state["scorer"]) if state["scorer"] else None,
        settings=settings,
        frequencies=Frequencies(**state["frequencies"]),
        mixture=_mixture(state["mixture"], settings) if state["mixture"] else None,
        corrections=Corrections(**corrections),
    )


def _mixture_state(mixture: "Mixture") -> State:
    background = mixture.background
    counts = mixture.counts
    return {
        "background": {
            "words": background.words,
            "counts": background.counts,
            "total": background.total,
            "number_share": background.number_share,
            "contexts": background.contexts,
        },
        "slots": mixture.slots,
        "roles": mixture.roles,
        "classes": mixture.classes,
        "cell_keys": mixture.cell_keys,
        "counts": {
            "cells": counts.cells,
            "credits": counts.credits,
            "exposures": counts.exposures,
            "mentions": counts.mentions,
            "sizes": counts.sizes,
            "prior_sizes": counts.prior_sizes,
        },
        "slot_totals": mixture.slot_totals,
        "typical": mixture.typical,
        "text_words": None if mixture.text_words is None else sorted(mixture.text_words),
        "null_contrast": mixture.null_contrast,
        "overflows": mixture.overflows,
    }


def _mixture(state: State, settings: Settings) -> "Mixture":
    from tuplet.records.mixture.inference import Counts
    from tuplet.records.mixture.model import Background, Mixture

    fields = dict(state)
    fields["background"] = Background(**state["background"])
    fields["counts"] = Counts(**state["counts"])
    if state["text_words"] is not None:
        fields["text_words"] = frozenset(state["text_words"])
    return Mixture(settings, **fields)


def _ranked_state(model: "RankerMethod") -> State:
    return {
        "ranker": model.ranker.state(),
        "ngrams": model.ngrams,
        "record_keys": model.record_keys,
        "numeric": model.numeric,
        "categorical": model.categorical,
        "pool": [(facts.type, facts.categories, facts.numbers, facts.texts) for facts in model.pool],
        "pool_counts": model.pool_counts,
    }


def _ranked(state: State, options: RankerOptions) -> "RankerMethod":
    from tuplet.estimators.candidate_ranker import CandidateRanker
    from tuplet.records.ranker.model import RankerMethod

    fields = dict(state)
    fields["ranker"] = CandidateRanker.from_state(state["ranker"])
    fields["pool"] = [Facts(*row) for row in state["pool"]]
    return RankerMethod(options=options, **fields)


def _parser_state(parser: "Parser") -> State:
    return {
        "ngrams": parser.ngrams,
        "scorers": {
            name: {"labels": scorer.labels, "weights": scorer.weights, "bias": scorer.bias}
            for name, scorer in parser.scorers.items()
        },
        "chains": {
            record_type: {
                "fields": chain.fields,
                "columns": chain.columns,
                "weights": chain.potentials.weights,
                "biases": chain.potentials.biases,
                "pairwise": chain.potentials.pairwise,
            }
            for record_type, chain in parser.chains.items()
        },
        "copies": parser.copies,
        "phrases": parser.phrases,
    }


def _parser(state: State) -> "Parser":
    from tuplet.core.potentials import Potentials
    from tuplet.records.parser.model import FieldScorer, Parser, TypeChain

    scorers = {name: FieldScorer(**scorer) for name, scorer in state["scorers"].items()}
    chains = {}
    for record_type, chain in state["chains"].items():
        potentials = Potentials(chain["weights"], chain["biases"], chain["pairwise"])
        chains[record_type] = TypeChain(chain["fields"], chain["columns"], potentials)
    return Parser(state["ngrams"], scorers, chains, state["copies"], state["phrases"])
