from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.scenarios import UNDESCRIBED
from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate
from trumicount_cli.simulate.reads import reads_by_contig

MOLECULES = 100_000


def one_gene(**settings):
    even = {"depth_spread": 0, "efficiency_concentration": np.inf, "phantom_rate": 0}
    return simulate(Design(genes=1, sizes=(MOLECULES,), **even | settings))


def assert_mean(values, expected):
    assert np.mean(values) == pytest.approx(expected, abs=4 * np.std(values) / np.sqrt(len(values)))


@pytest.mark.parametrize(("efficiency", "copies"), [(0, 1), (0.3, 1), (0.6, 2), (1, 1)])
def test_moments_are_the_branching_process(efficiency, copies):
    umis = one_gene(efficiency=efficiency, copies=copies, depth=6, cycles=12).umis
    reads = np.bincount(umis["molecule"], umis["reads"], MOLECULES)
    family_variance = (1 - efficiency) / (1 + efficiency) * (1 - (1 + efficiency) ** -12) / copies
    assert_mean(reads, 6)
    assert_mean((reads - 6) ** 2, 6 + 36 * family_variance)


@pytest.mark.parametrize(("kind", "reads_each"), [("errors", 1.25), ("chimeras", 1)])
def test_phantom_rate(kind, reads_each):
    umis = one_gene(phantom_rate=0.05, phantom_kind=kind).umis
    phantoms = umis["reads"][umis["molecule"] >= MOLECULES]
    expected = 0.05 * reads_each * 4 * MOLECULES
    assert phantoms.sum() == pytest.approx(expected, abs=4 * np.sqrt(phantoms @ phantoms))


def test_strands_share_a_place_and_are_amplified_apart():
    strands = one_gene(strands=True).umis.pivot(index="molecule", columns="minus").dropna()
    assert strands["position", 0].equals(strands["position", 1])
    assert abs(strands["reads", 0].corr(strands["reads", 1])) < 4 / np.sqrt(len(strands))


def test_changed_genes_are_doubled_or_halved_and_otherwise_alike():
    plain, changed = (simulate(Design(genes=400, changed=share)).truth for share in (0, 0.3))
    ratio = changed.pop("molecules") / plain.pop("molecules")
    assert set(ratio) == {0.5, 1, 2}
    assert_mean(ratio != 1, 0.3)
    assert changed.equals(plain)


def test_replicates_share_genes_but_not_molecules():
    one, two = (simulate(Design(genes=50, replicate=number)).truth for number in (1, 2))
    assert not one.pop("molecules").equals(two.pop("molecules"))
    assert one.equals(two)


def test_cells_share_out_their_molecules():
    truth = simulate(Design(genes=50, cells=4, cell_size=300)).truth
    assert truth.groupby("cell")["molecules"].sum().tolist() == [300] * 4


def reads_per_molecule(**settings):
    umis = one_gene(**settings).umis
    return np.bincount(umis["molecule"], umis["reads"], MOLECULES)


def test_late_starters_miss_one_to_seven_doublings():
    reads = reads_per_molecule(late_starters=0.7, efficiency=1, depth=2**17)
    missed = np.round(17 - np.log2(reads)).astype(int)
    assert np.bincount(missed) / MOLECULES == pytest.approx([0.3, *[0.1] * 7], abs=0.006)


def test_isoforms_have_a_fifth_of_the_depth():
    reads = reads_per_molecule(isoforms=0.4, efficiency=1, depth=1000)
    assert_mean(reads < 500, 0.4)
    assert_mean(reads[reads < 500], 200)


def test_linear_families_are_gamma():
    reads = reads_per_molecule(linear_shape=0.7, depth=10)
    assert_mean(reads, 10)
    assert_mean(reads == 0, (1 + 10 / 0.7) ** -0.7)


@pytest.mark.parametrize(("name", "seen"), [("late-starters", 0.93), ("isoforms", 0.92), ("linear", 0.85)])
def test_the_share_of_undescribed_molecules_that_is_seen(name, seen):
    library = simulate(UNDESCRIBED[name])
    assert len(library.umis) / library.truth["molecules"].sum() == pytest.approx(seen, abs=0.01)


CELLS = Design(genes=200, sizes=(100,), cells=10, cell_size=2000, cell_spread=0, phantom_rate=0, depth=20)


@pytest.mark.parametrize(("kind", "kept", "other"), [("chimera", "cell", "gene"), ("swap", "gene", "cell")])
def test_a_phantom_keeps_part_of_its_parents_label(kind, kept, other):
    umis = simulate(replace(CELLS, **{f"{kind}_rate": 0.01})).umis
    pairs = umis[umis["kind"] == kind].merge(umis[umis["kind"] == "true"], on="label")
    assert len(pairs) > 1000
    assert (pairs[f"{kept}_x"] == pairs[f"{kept}_y"]).all()
    assert (pairs[f"{other}_x"] != pairs[f"{other}_y"]).all()
    assert pairs["reads_y"].mean() > 1.1 * CELLS.depth, "large families have more offspring"


def test_chimeras_are_born_in_cycles_3_to_10_as_templates_double():
    design = replace(CELLS, efficiency=1, depth=2**20, depth_spread=0, chimera_rate=0.1 / 2**20)
    reads = simulate(replace(design, cell_size=20_000)).umis.query("kind == 'chimera'")["reads"]
    born = np.bincount(np.round(20 - np.log2(reads)).astype(int), minlength=12)
    expected = np.array([0, 0, 0, *2 ** np.arange(8), 0]) / 255 * 20_000 * (1 - 1 / 200)
    assert (np.abs(born - expected) <= 4 * np.sqrt(expected)).all()


def test_swaps_move_reads():
    plain, swapped = (simulate(replace(CELLS, swap_rate=rate)).umis for rate in (0, 0.01))
    assert swapped.groupby("label")["reads"].sum().equals(plain.groupby("label")["reads"].sum())
    assert_mean(np.repeat(swapped["kind"] == "swap", swapped["reads"]), 0.01)


def test_optical_copies_are_added_beside_their_originals():
    design = replace(CELLS, depth=0.35)
    library = simulate(replace(design, optical_rate=0.12))
    umis = library.umis
    assert (umis["reads"] - umis["optical"]).equals(simulate(design).umis["reads"])
    assert umis["optical"].sum() / umis["reads"].sum() == pytest.approx(0.12, abs=0.015)

    reads = pd.concat(reads_by_contig(library))
    spots = reads["read_id"].str.extract(r":(?P<tile>\d+):(?P<x>\d+):(?P<y>\d+)_").astype(int)
    tiles = spots.groupby([reads["unique_id"], "tile"])
    spans = tiles.max() - tiles.min()
    assert len(reads) - len(spans) == pytest.approx(umis["optical"].sum(), rel=0.02)
    assert np.mean(np.hypot(spans["x"], spans["y"]) > 2500) < 0.002
