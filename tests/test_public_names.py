"""What users import: the short paths, and the longer ones that the docs of 0.1.0 gave."""

from pkgutil import resolve_name

import pytest

import tuplet


@pytest.mark.parametrize("name", tuplet.__all__)
def test_each_name_is_there_and_has_help(name):
    public = getattr(tuplet, name)
    assert public.__name__ == name
    assert public.__doc__


@pytest.mark.parametrize(
    "path",
    [
        "tuplet.errors.InputError",
        "tuplet.errors.TupletError",
        "tuplet.photos.sidecars.Sidecars",
        "tuplet.progress.Progress",
        "tuplet.records.join.join_tables",
        "tuplet.reports.inspection.describe",
    ],
)
def test_a_path_of_0_1_0_is_where_the_name_is_defined(path):
    module, _, name = path.rpartition(".")
    assert resolve_name(path) is getattr(tuplet, name)
    assert resolve_name(path).__module__ == module


def test_the_paths_with_no_shorter_one():
    from tuplet.baselines import KCCA, DependencyExtractor, SPred
    from tuplet.estimators.risks import ambiguous_risk, candidate_set_risk, full_ranking_risk

    assert all(map(callable, [KCCA, DependencyExtractor, SPred, ambiguous_risk, candidate_set_risk, full_ranking_risk]))
