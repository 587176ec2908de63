import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rselm.accuracy.distributions import beta_quantile, binomial_cdf, t_quantile

sizes = st.floats(-4, 8).map(lambda exponent: 10**exponent)


@settings(max_examples=300)
@given(sizes, sizes)
def test_the_ends_of_an_exact_interval_are_scipys(right, wrong):
    for share, a, b in ((0.025, right, wrong + 1), (0.975, right + 1, wrong)):
        assert beta_quantile(share, a, b) == pytest.approx(stats.beta.ppf(share, a, b), abs=1e-8)


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 139, 5000, 10**6, 10**8])
def test_the_t_quantile_is_scipys(freedom):
    assert t_quantile(0.975, freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-6)


@given(st.integers(1, 100_000), st.floats(0, 1))
def test_the_binomial_tail_is_scipys(trials, share):
    successes = round(share * trials)
    expected = stats.binom.cdf(successes, trials, 0.5)
    assert binomial_cdf(successes, trials, 0.5) == pytest.approx(expected, rel=1e-8, abs=1e-200)
