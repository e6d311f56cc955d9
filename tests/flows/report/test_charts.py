import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from baserate.flows.report import svg
from baserate.flows.report.charts import Axis, Chart, Series, part_charts
from baserate.flows.report.plots import plot_fits, plot_prior
from baserate.priors import Observations, build_prior, rank_fits
from baserate.priors.data.observations import concatenate

RANDOM = np.random.default_rng(0)


def charts_of(data, family):
    return part_charts(build_prior(data, families=[family]).part(), "survival", "days", data.lower.max())


def series(chart, label):
    return next(line for line in chart.series if line.label == label)


@pytest.mark.parametrize(("sigma", "is_heavy"), [(0.3, False), (1.5, True)])
def test_charts_show_the_true_distribution_despite_censoring(sigma, is_heavy):
    truth = stats.lognorm(sigma, scale=20)
    totals, watched = truth.rvs(20_000, random_state=1), RANDOM.exponential(300, 20_000)
    data = Observations.from_values(np.minimum(totals, watched), totals < watched)
    histogram, survival, prediction = charts_of(data, "lognormal")
    assert (survival.x.log, survival.y.log) == (is_heavy, is_heavy)
    bars, fitted = series(histogram, "data"), series(histogram, "lognormal")
    np.testing.assert_allclose(bars.y[::2], truth.cdf(bars.x[1::2]) - truth.cdf(bars.x[::2]), atol=0.01)
    assert fitted.y.max() == pytest.approx(bars.y.max(), rel=0.1)
    for line in survival.series:
        np.testing.assert_allclose(line.y, truth.sf(line.x), atol=0.015)
    median = series(prediction, "median")
    dense = median.x < truth.ppf(0.8)
    np.testing.assert_allclose(median.y[dense], truth.isf(truth.sf(median.x[dense]) / 2), rtol=0.08)


def test_fits_are_drawn_given_the_cut_off_that_the_data_passed():
    data = Observations.from_values(10 + RANDOM.exponential(5, 5000), entry=10)
    line = series(charts_of(data, "exponential")[1], "exponential")
    np.testing.assert_allclose(line.y, np.where(line.x < 10, np.nan, np.exp((10 - line.x) / 5)), atol=0.02)


@pytest.mark.parametrize(
    "data",
    [
        Observations.from_values([5.0]),
        Observations.from_values([5.0] * 30),
        Observations.from_values([0, 0, 0, 0, 1, 900]),
        Observations.from_values([1, 50, 50, 50], [1, 0, 0, 0]),
        Observations.from_values([1e-9, 1, 1e14]),
        Observations.from_values(1e6 + np.arange(20)),
        Observations.from_intervals([0, 0, 2], [5, 3, np.inf]),
    ],
)
def test_awkward_samples_get_usable_axes(data):
    rows = concatenate([data, Observations.from_values(np.arange(1, 30))])
    prior = build_prior(rows, np.arange(len(rows)) < len(data), families=["exponential"])
    charts = part_charts(prior.part(True), "survival", "days", rows.lower.max())
    assert len(charts) == 3
    for chart in charts:
        for axis in (chart.x, chart.y):
            labels = list(axis.ticks().values())
            assert axis.low < axis.high < np.inf and 2 <= len(labels) == len(set(labels)) <= 9
        assert not any("nan" in svg.path(chart, line) for line in chart.series)


def test_svg_path_has_gaps_where_a_line_has_no_value():
    line = Series("", "", np.array([0, 1, 2, 3, 4.0]), np.array([1, 10, np.nan, 100, 10]))
    chart = Chart("", Axis("", 0, 4), Axis("", 1, 100, log=True), [line])
    assert svg.path(chart, line) == "M0 680l250-340M750 0l250 340"


def test_files_are_pictures_with_users_text_as_typed(tmp_path):
    data = Observations.from_values(RANDOM.gamma(2, 5, 80))
    prior = build_prior(data, ["$\\x$ <b>"] * 80, unit="$ per $", families=["gamma"])
    plot_prior(prior, tmp_path / "prior.svg", "$\\x$ <b>")
    plot_fits(data, rank_fits(data, ["gamma"]), tmp_path / "fits.png", "days")
    assert ElementTree.parse(tmp_path / "prior.svg").getroot().tag.endswith("svg")
    assert "Prediction function" in (tmp_path / "prior.svg").read_text(encoding="utf-8")
    assert (tmp_path / "fits.png").read_bytes().startswith(b"\x89PNG")


def test_totals_far_past_the_watch_are_worded_and_not_drawn(tmp_path):
    totals = np.random.default_rng(0).lognormal(7, 4, 4000)
    prior = build_prior(Observations.from_values(np.minimum(totals, 100), totals < 100), unit="days")
    chart = part_charts(prior.part(), "survival", "days", 100)[-1]
    assert chart.y.high < 310
    assert not any(np.isfinite(line.y).any() for line in chart.series if "median" in line.label)
    chance = re.fullmatch(r"From the start, the median is more than 100 days \((\d+)% end by then\).", chart.note)[1]
    t = chart.x.low
    assert int(chance) == pytest.approx(100 * np.mean(totals[totals > t] < 100), abs=2)
    plot_prior(prior, tmp_path / "far.svg")
    assert "more than 100" in (tmp_path / "far.svg").read_text(encoding="utf-8")
