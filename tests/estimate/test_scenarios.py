"""Libraries in which UMIs with few reads are true, or phantoms, or both, with default options."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from tests.estimate.outcomes import fit, fit_counts, library, raw_rmse
from tests.scenarios import LABELLED, PLAIN, UNDESCRIBED
from trumicount_cli.api import count_umis

CHIMERAS = replace(PLAIN, depth=20, chimera_rate=0.045)


@pytest.mark.parametrize(
    ("name", "error", "width"),
    [("late-deep", 0.06, 1.6), ("chimeras", 0.025, 1.15), ("mixed", 0.08, 1.7), ("late-shallow", 0.17, 1.9)],
)
def test_labels_tell_late_starters_from_chimeras(tmp_path, name, error, width):
    design = LABELLED[name]
    library(design).molecules().to_csv(tmp_path / "molecules.tsv", sep="\t", index=False)
    counts = count_umis([tmp_path / "molecules.tsv"]).table
    outcome = fit_counts(counts, design)
    assert outcome.rmse < min(error, raw_rmse(counts, design))
    assert outcome.width < width
    assert outcome.coverage >= 0.9


@pytest.mark.parametrize("design", [*UNDESCRIBED.values(), CHIMERAS], ids=[*UNDESCRIBED, "chimeras"])
def test_without_labels_counts_are_no_worse_than_raw_ones_and_intervals_hold(design):
    outcome = fit(design)
    assert outcome.rmse < 1.05 * raw_rmse(library(design).read_counts(), design)
    assert outcome.coverage >= 0.9
    assert outcome.covers_total


def test_intervals_hold_with_unlabelled_chimeras_in_a_very_deep_library():
    assert fit(replace(PLAIN, depth=100, chimera_rate=0.02)).coverage >= 0.9


def test_a_threshold_takes_every_excess_for_phantoms():
    chimeras, late = (fit(design, threshold=3) for design in (CHIMERAS, UNDESCRIBED["late-starters"]))
    assert chimeras.rmse < fit(CHIMERAS).rmse / 2
    assert late.of_truth("n.tot.upper") < 0.85
    assert (late.figures["reading"], late.figures["poor.share"]) == ("paper", 0)


def test_the_default_interval_reaches_down_to_the_papers_reading():
    design = UNDESCRIBED["late-starters"]
    assert fit(design).figures["n.tot.lower"] < fit(design, threshold=3).figures["n.tot"]


def test_optical_duplicates_do_not_make_a_shallow_library_look_deeper(trumi):
    def total(optical_rate, *counting):
        design = ["--genes", 60, "--sizes", 1000, "--depth", 0.35, "--phantom-rate", 0]
        grouped = trumi("simulate", *design, "--optical-rate", optical_rate).out
        counts = trumi("umicount", "-", *counting, stdin=grouped).out
        assert trumi("fit", "-", "--summary", "s.json", "--sample-names", "a", stdin=counts).status == 0
        return json.loads(Path("s.json").read_text())["samples"]["a"]["n.tot"]

    without = total(0)
    assert total(0.12) == pytest.approx(without, rel=0.04)
    assert total(0.12, "--optical-distance", 0) < 0.9 * without
