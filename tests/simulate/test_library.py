import numpy as np
import pytest

from trumicount_cli.simulate.design import Design
from trumicount_cli.simulate.library import simulate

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
