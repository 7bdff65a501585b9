import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from loaderkit.analysis import stats
from loaderkit.report import figures

processes = st.lists(st.lists(st.floats(1e-3, 1e3), min_size=1, max_size=5), min_size=2, max_size=6)


@given(processes, st.floats(1e-6, 1e6))
def test_an_estimate_lies_in_its_interval_in_any_unit(samples, scale):
    got = stats.estimate(samples)
    scaled = stats.estimate([[scale * sample for sample in each] for each in samples])
    assert got.low <= got.value <= got.high
    assert scaled.high == pytest.approx(scale * got.high, rel=1e-6)
    assert got.inverse().low == pytest.approx(1 / got.high)


@given(processes, processes)
def test_a_ratio_turned_over_is_its_inverse(top, bottom):
    one, other = stats.ratio(top, bottom), stats.ratio(bottom, top).inverse()
    assert (one.value, one.low, one.high) == pytest.approx((other.value, other.low, other.high))


def test_a_ratios_width_is_welchs():
    top, bottom = [1.0, 1.2, 1.1], [2.0, 2.9, 2.2, 2.4]
    expected = ttest_ind(np.log(top), np.log(bottom), equal_var=False).confidence_interval()
    got = stats.ratio([[x] for x in top], [[x] for x in bottom])
    assert np.log(got.high / got.low) == pytest.approx(expected.high - expected.low)


def test_intervals_cover_the_truth_when_processes_differ_more_than_their_samples():
    random = np.random.default_rng(0)
    runs = np.exp(random.normal(0, 0.1, (1000, 3, 1)) + random.normal(0, 0.02, (1000, 3, 4)))
    covered = [got.low <= 1 <= got.high for got in map(stats.estimate, runs)]
    assert 0.92 < np.mean(covered) < 0.98


def test_one_process_gives_no_interval():
    assert stats.estimate([[1, 2, 3]]) == stats.Estimate(2)


@given(st.floats(1e-3, 1e14))
def test_a_number_is_written_to_three_digits(value):
    text = figures.number(value)
    scale = {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}.get(text[-1], 1)
    assert float(text.rstrip("kMGT")) * scale == pytest.approx(value, rel=0.0051)
    assert "e" not in text
