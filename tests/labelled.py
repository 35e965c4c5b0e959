"""Tables of molecules whose phantoms are known, and arise with the labels that they would have."""

import numpy as np
import pandas as pd

EFFICIENCY = 0.6


def spelt(bases):
    return np.frombuffer(b"ACGT", np.uint8)[bases].view(f"S{bases.shape[1]}").ravel().astype(str)


def labelled(
    *,
    genes=300,
    cells=40,
    depth=20,
    spread=0.3,
    late=0.0,
    chimeras=0.0,
    swaps=0.0,
    errors=(0.0, 0.0),
    length=12,
    shares=(0.25,) * 4,
    relabel=None,
    seed=1,
):
    """A row per UMI, with its `kind`: true, near, gene or cell. Rates are per read.

    `errors` has those of one and of two wrong bases. `relabel` may change the true molecules' bases.
    """
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(np.log(30), np.log(800), genes)).astype(int)
    gene = np.repeat(np.arange(genes), sizes)
    count, depths = len(gene), depth * np.exp(rng.normal(0, spread, genes))
    bases = rng.choice(4, (count, length), p=shares).astype(np.uint8)
    bases = relabel(bases, rng) if relabel else bases
    cell = rng.integers(cells, size=count)

    def copies_of(gene, cycle):
        return depths[gene] * rng.gamma(4, 1 / 4, len(gene)) / (1 + EFFICIENCY) ** cycle

    copies = copies_of(gene, rng.integers(1, 8, count) * (rng.random(count) < late))
    reads = rng.poisson(copies)
    parts = [(gene, cell, bases, reads, "true")]
    born = rng.poisson(chimeras * reads.sum())
    parent, other = rng.choice(count, born, p=copies / copies.sum()), rng.choice(gene, born)
    cycle = rng.choice(np.arange(3, 11), born, p=(odds := 1.3 ** np.arange(8)) / odds.sum())
    parts.append((other, cell[parent], bases[parent], rng.poisson(copies_of(other, cycle)), "gene"))
    for rate, wrong in ((swaps, 0), (errors[0], 1), (errors[1], 2)):
        lost = rng.binomial(reads, rate)
        reads -= lost
        parent = np.repeat(np.arange(count), lost)
        misread, places = bases[parent], rng.random((len(parent), length)).argsort(axis=1)
        for place in places.T[:wrong]:
            misread[np.arange(len(parent)), place] ^= rng.integers(1, 4, len(parent), np.uint8)
        where = cell[parent] if wrong else rng.integers(cells, size=len(parent))
        parts.append((gene[parent], where, misread, np.ones(len(parent), int), "near" if wrong else "cell"))

    rows = pd.concat(
        pd.DataFrame({"cell": cell, "gene": gene, "umi": spelt(bases), "reads": reads, "kind": kind})
        for gene, cell, bases, reads, kind in parts
    )
    rows = rows[rows["reads"] > 0].groupby(["gene", "cell", "umi"], as_index=False)
    rows = rows.agg(reads=("reads", "sum"), kind=("kind", "first"))
    rows = rows.assign(gene="g" + rows["gene"].astype(str), cell="c" + rows["cell"].astype(str))
    return rows if cells > 1 else rows.drop(columns="cell")
