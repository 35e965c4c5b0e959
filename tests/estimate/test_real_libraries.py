"""The default estimator on published libraries: one whose truth is known, and two that must be steady."""

import numpy as np
import pandas as pd
import pytest

from tests.estimate.outcomes import BOUNDED, fit_table
from tests.spikes import COUNTINGS, SPIKES, true_reads
from trumicount_cli.api import CountOptions, count_umis

SEEN_SPIKES = 2495


@pytest.fixture(scope="module")
def spike_reads(public_data):
    return true_reads(public_data / SPIKES)


@pytest.mark.parametrize("options", COUNTINGS.values(), ids=COUNTINGS)
def test_the_spikes_are_counted_from_their_umis(public_data, options):
    _, figures = fit_table(count_umis([public_data / SPIKES], CountOptions(**options)).table)
    assert 2250 < figures["n.tot"] < 3150
    assert SEEN_SPIKES < figures["n.tot.upper"] <= 2.2 * figures["n.tot.lower"]


@pytest.mark.parametrize("share", [1, 0.3, 0.1])
def test_the_true_spikes_are_not_taken_for_phantoms(spike_reads, share):
    assert len(spike_reads) == pytest.approx(SEEN_SPIKES, abs=5)
    reads = np.random.default_rng(0).binomial(spike_reads, share)
    _, figures = fit_table(pd.DataFrame({"gene": "spike", "reads": reads[reads > 0]}))
    assert SEEN_SPIKES < figures["n.tot.upper"] <= 2.5 * figures["n.tot.lower"]


@pytest.mark.parametrize("keys", [["gene"], ["cell", "gene"]], ids=["genes", "cells"])
def test_random_halves_of_a_library_agree(public_data, keys):
    molecules = pd.read_csv(public_data / "libraries/indrop.molecules.tsv.gz", sep="\t")[[*keys, "reads"]]
    first = np.random.default_rng(0).random(len(molecules)) < 0.5
    one, other = (fit_table(molecules[half])[1]["n.tot"] / half.sum() for half in (first, ~first))
    assert one == pytest.approx(other, rel=0.08)


@pytest.mark.parametrize("name", ["WT1", "WT2", "WT3"])
def test_off_target_rows_move_no_target_of_a_panel(public_data, name):
    counts = pd.read_csv(public_data / f"libraries/simsen/{name}.tsv", sep="\t")
    targets = fit_table(counts[~counts["gene"].str.startswith("chr")])[0][BOUNDED]
    assert len(targets) < counts["gene"].nunique()
    among_all = fit_table(counts)[0].loc[targets.index, BOUNDED]
    assert among_all.to_numpy() == pytest.approx(targets.to_numpy(), rel=0.1)
