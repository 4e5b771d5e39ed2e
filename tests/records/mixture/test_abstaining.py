import numpy as np
import pytest

from tuplet.records.mixture.abstaining import break_even_ratio, null_rate, probability_of_describing
from tuplet.records.mixture.settings import Settings


def log_likelihood_ratios(share_of_null_lines, n_lines=5000):
    """A null line's statistic is N(0, 1), and another's is N(4, 1)."""
    random = np.random.default_rng(0)
    is_null = np.arange(n_lines) < share_of_null_lines * n_lines
    statistics = random.normal(np.where(is_null, 0, 4))
    return 4 * statistics - 8


@pytest.mark.parametrize("share", [0.05, 0.3, 0.7])
def test_the_null_rate_is_recovered(share):
    assert null_rate(np.exp(log_likelihood_ratios(share))) == pytest.approx(share, abs=0.01)


def test_a_line_needs_more_evidence_where_more_lines_describe_nothing():
    few, many = (break_even_ratio(log_likelihood_ratios(share), 1.0, Settings()) for share in (0.02, 0.2))
    assert 0 < 2 * few < many


def test_the_odds_are_even_at_the_break_even_ratio():
    probabilities = probability_of_describing(np.array([-1e6, np.log(20), 1e6]), break_even=20)
    np.testing.assert_allclose(probabilities, [0, 0.5, 1], atol=1e-9)
