"""What widens an interval, and what holds it in."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.estimate.outcomes import fit, fit_counts, library
from tests.scenarios import PLAIN
from trumicount_cli.estimate.estimates import Estimates
from trumicount_cli.estimate.intervals import group_bounds

Z = stats.norm.ppf(0.975)


def bounds(*, true, umis=None, detection=1.0, log_variance=0.0, **others):
    """Of one gene."""
    one = np.ones(1)
    estimates = Estimates(
        threshold=1,
        copies=1,
        centre={},
        efficiency=one,
        depth=one,
        detection=detection * one,
        detection_sd=0 * one,
        true=true * one,
        true_variance=0 * one,
        log_variance=log_variance * one,
        total_log_variance=0,
        **others,
    )
    return [bound.item() for bound in group_bounds(estimates, (umis or true) * one, 0.95)]


def test_sampling_alone_gives_the_score_interval():
    for bound in bounds(true=200, detection=0.4, model_error=0):
        assert (200 - 0.4 * bound) ** 2 == pytest.approx(Z**2 * bound * 0.4 * 0.6)


def test_the_molecules_that_a_model_adds_may_be_off_by_a_twentieth():
    assert bounds(true=1e8, detection=0.5) == pytest.approx(2e8 * np.exp([-Z / 20, Z / 20]), rel=1e-3)


def test_no_fewer_molecules_were_there_than_were_seen():
    assert bounds(true=100, detection=0.9, log_variance=1)[0] == 100


def test_phantoms_can_be_mistaken_only_for_as_many_true_umis_as_there_are():
    assert bounds(true=100, umis=5000) == pytest.approx(bounds(true=100, umis=200))
    assert bounds(true=100, umis=200)[1] > bounds(true=100, umis=150)[1]


def test_an_unknown_count_still_has_a_finite_bound():
    assert bounds(true=5, detection=0.01, log_variance=1e6)[1] < 1e8


def test_a_model_that_fits_poorly_is_trusted_less():
    design = replace(PLAIN, genes=150, depth=3)
    counts = library(design).read_counts()
    even = fit_counts(
        counts.assign(reads=counts["reads"] + counts["reads"] % 2 * (counts["reads"] > 1)), design
    )
    assert even.figures["fit"]["verdict"] == "poor"
    assert even.width > 3  # A third of its UMIs are misplaced.


def test_molecules_that_hide_behind_others_widen_the_interval():
    design = replace(PLAIN, genes=60, depth=30)
    counts = library(design).read_counts()
    crowded = fit_counts(counts.assign(**{"umis.hidden": counts["umis"] / 2}), design)
    assert crowded.figures["n.tot"] == pytest.approx(1.5 * fit(design).figures["n.tot"])
    assert crowded.width > 1.3
    assert (crowded.table["loss.sd"] > 0.05).all()
