"""Genes are dealt into pieces fairly, within bounds, and in a way that other genes hardly disturb."""

from collections import Counter

import numpy as np
import pytest

from trumicount_cli.estimate.likelihood.pieces import Pieces

CHANCES = np.array([0.4, 0.3, 0.2, 0.1])


def genes(sizes):
    return np.random.default_rng(0).multinomial(sizes, CHANCES).astype(float)


def umis(pieces):
    return pieces.repeats @ pieces.histograms


def test_every_umi_of_a_small_library_is_dealt_once():
    counts = genes([1, 60, 61, 500, 4000])
    pieces = Pieces.of(counts)
    assert umis(pieces).tolist() == counts.sum(axis=0).tolist()
    assert pieces.histograms.sum(axis=1).max() < 100


def test_fractions_of_umis_are_rounded_without_bias():
    assert umis(Pieces.of(np.full((4000, 4), 0.3))) == pytest.approx([1200] * 4, abs=4 * np.sqrt(4000 * 0.21))


def test_a_huge_gene_gives_a_fair_sample_no_larger_than_a_large_genes():
    dealt = umis(Pieces.of(genes([100_000])))
    assert dealt.sum() == pytest.approx(4800, rel=0.05)
    assert dealt / dealt.sum() == pytest.approx(CHANCES, abs=0.025)


def test_a_large_library_is_sampled():
    assert Pieces.of(genes([3] * 60_000)).repeats.sum() == pytest.approx(20_000, rel=0.03)
    assert umis(Pieces.of(genes([600] * 1500))).sum() == pytest.approx(300_000, rel=0.04)


def test_a_further_small_gene_changes_no_others_pieces():
    def dealt(counts):
        pieces = Pieces.of(counts)
        return Counter(dict(zip(map(tuple, pieces.histograms), pieces.repeats, strict=True)))

    counts = genes([70, 900, 300, 2000])
    assert not dealt(counts[1:]) - dealt(counts)
