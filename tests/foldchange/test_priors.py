import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from tests.fold_changes import library, outside, psi_lfc
from trumicount_cli.foldchange.betas import Betas
from trumicount_cli.foldchange.compare import fold_changes
from trumicount_cli.foldchange.evidence import Evidence
from trumicount_cli.foldchange.options import CompareOptions
from trumicount_cli.foldchange.priors import posterior


def one_gene(a, b, shift=0.0, **options):
    return posterior(
        Evidence(a=np.array([a]), b=np.array([b]), shift=np.array([shift])), CompareOptions(**options)
    )


@pytest.mark.parametrize(
    ("a", "b", "lower", "upper"),
    [(50, 50, -0.5631, 0.5631), (250, 250, -0.2527, 0.2527), (97, 3, 3.4402, 6.5045)],
)
def test_the_papers_intervals(a, b, lower, upper):
    assert np.ravel(one_gene(a, b, prior="uniform").betas.interval(0.95)) == pytest.approx(
        [lower, upper], abs=5e-5
    )


def test_the_papers_prior_from_knowledge():
    result = one_gene(0, 0, expect=(1, 1, 0.5))
    assert [result.betas.alpha[0, 0], result.betas.beta[0, 0]] == pytest.approx([3.26, 1.63], abs=5e-3)


@pytest.mark.parametrize(("shift", "change", "tolerance", "certainty"), [(3, -1, 0.5, 0.99), (-2, 0, 8, 0.6)])
def test_an_expectation_is_on_the_normalized_scale(shift, change, tolerance, certainty):
    result = one_gene(0, 0, shift, expect=(change, tolerance, certainty))
    odds = 2.0 ** (shift + change + np.array([-tolerance, tolerance]))
    inside = np.diff(stats.betaprime.cdf(odds, result.betas.alpha[0, 0], result.betas.beta[0, 0]))
    assert [result.estimate[0], inside[0]] == pytest.approx([change, certainty], abs=1e-6)


@pytest.mark.parametrize(("a", "b", "shift"), [(0, 0, 1.5), (7, 0, -2), (3.5, 40, 0.3)])
def test_the_weak_prior_grows_with_the_larger_side(a, b, shift):
    alpha, beta = a + 1 + 0.5 * 2 ** max(shift, 0), b + 1 + 0.5 * 2 ** max(-shift, 0)
    result = one_gene(a, b, shift)
    assert [result.betas.alpha[0, 0], result.betas.beta[0, 0]] == pytest.approx([alpha, beta])
    assert result.estimate[0] == pytest.approx(np.log2((alpha - 1) / (beta - 1)) - shift)


@pytest.mark.parametrize(
    "components",
    [
        [(8, 1.5, 1)],
        [(400, 400, 0.6), (9, 1, 0.4)],
        [(500, 500, 0.96), (900, 9, 0.04)],
        [(3, 0.5, 0.9), (40, 50, 0.1)],
    ],
)
def test_mixtures_agree_with_integrating_the_density(components):
    change = np.linspace(-50, 50, 200_001)
    density = sum(w * stats.betaprime.pdf(2**change, a, b) for a, b, w in components) * 2**change * np.log(2)
    below = integrate.cumulative_trapezoid(density, change, initial=0)
    betas = Betas(*np.array(components, float).T[..., None])
    assert np.ravel(betas.interval(0.9)) == pytest.approx(np.interp([0.05, 0.95], below, change), abs=1e-4)
    assert betas.mean()[0] == pytest.approx(integrate.trapezoid(change * density, change), abs=1e-4)
    assert betas.mode()[0] == pytest.approx(change[density.argmax()], abs=1e-3)


@pytest.mark.parametrize(("a", "b"), [(1e12, 0), (1e12, 1e12), (1e9, 1000), (1e-6, 0), (0, 0)])
@pytest.mark.parametrize("level", [0.8, 0.999999])
@pytest.mark.parametrize("prior", [{}, {"prior": "empirical"}, {"expect": (0, 10, 0.5)}])
def test_extreme_counts_have_finite_intervals(a, b, level, prior):
    betas = one_gene(a, b, **prior).betas
    lower, upper = betas.interval(level)
    assert -np.inf < lower[0] < betas.mean()[0] < upper[0] < np.inf


def test_the_empirical_prior_shrinks_noise_and_keeps_large_changes():
    random, size = np.random.default_rng(0), 5000
    truth = np.where(random.random(size) < 0.04, random.choice([-4, 4], size), random.normal(0, 0.3, size))
    rates = random.lognormal(1.5, 1.5, size)
    a, b = (
        pd.Series(random.poisson(rates * 2 ** (sign * truth / 2))).rename("{:04}".format) for sign in (1, -1)
    )
    result = fold_changes(library(a), library(b), prior="empirical", normalize="none")
    table = result.table
    seen = (a + b > 0).to_numpy()
    assert np.var((table["lfc.mean"] - truth)[seen]) < 0.7 * np.var((psi_lfc(a, b) - truth)[seen])
    assert table["lfc"][(truth == 4) & (rates > 20)].mean() == pytest.approx(4, abs=0.3)
    assert outside(table, truth).mean() == pytest.approx(0.05, abs=0.02)
    assert result.components["weight"].sum() == pytest.approx(1)
