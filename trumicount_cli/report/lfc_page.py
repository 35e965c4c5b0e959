"""The page of `trumi lfc`."""

from collections.abc import Sequence

import numpy as np

from trumicount_cli.errors import DataError
from trumicount_cli.foldchange.compare import FoldChanges
from trumicount_cli.foldchange.excerpt import local_excerpt
from trumicount_cli.report import change_figures as figures
from trumicount_cli.report.content import Page, counted

CHECKED_POSITIONS = 100_000
LISTED_GENES = 20
COVERS = {"replicates": "the variation between replicates", "loss": "the uncertainty of the loss"}


def lfc_page(changes: FoldChanges, a: Sequence[str], b: Sequence[str], genes: Sequence[str] = ()) -> Page:
    """`a` and `b` name the libraries. `genes` are drawn position by position."""
    table, plates = changes.table, [figures.ma_plate(changes), figures.checks_plate(changes)]
    if changes.positions is not None:
        step = len(changes.positions.gene) // CHECKED_POSITIONS + 1
        plates.append(figures.positions_plate(local_excerpt(changes, np.arange(len(table)) % step == 0)))
    if genes:
        local = local_excerpt(changes, table["gene"].isin(genes).to_numpy())
        for gene in dict.fromkeys(genes):
            if (own := local[local["gene"] == gene]).empty:
                example = table["gene"].iloc[0]
                raise DataError(f"--plot-gene: the tables have no gene '{gene}'; name it like '{example}'")
            plates.append(figures.gene_plate(own, table[table["gene"] == gene].iloc[0]))
    sentences = [f"A is {', '.join(a)}. B is {', '.join(b)}.", *_sentences(changes)]
    return Page("Fold changes, A against B", sentences, plates, _largest(changes))


def _sentences(changes: FoldChanges) -> list[str]:
    table, level, constant = changes.table, changes.options.level, changes.normalization
    up, down = (table["lfc.lower"] > 0).sum(), (table["lfc.upper"] < 0).sum()
    genes = (table["a"] + table["b"] > 0).sum()
    covers = " and ".join(["sampling noise", *(COVERS[key] for key in COVERS if key in changes.covers)])
    sentences = [
        f"Of {counted(genes, 'gene')} with counts, the {100 * level:g}% intervals show {up:,} to be higher "
        f"in A and {down:,} in B. If nothing had changed, chance could mark about "
        f"{(1 - level) * genes:,.0f}.",
        "The counts were not normalised."
        if changes.options.normalize == "none"
        else f"An unchanged gene has {2**constant:,.3f} times the counts in A that it has in B, so "
        f"{constant:.3f} was subtracted from each log2 fold change.",
        f"The intervals cover {covers}."
        + " They leave out the variation between replicates." * ("replicates" not in changes.covers),
    ]
    if changes.options.downsample != "none":
        sentences.append(f"Each position's reads were downsampled by the rule {changes.options.downsample}.")
    return sentences


def _largest(changes: FoldChanges) -> list[list[str]]:
    """The credible changes whose intervals lie furthest from 0."""
    table = changes.table
    distance = np.maximum(table["lfc.lower"].to_numpy(), -table["lfc.upper"].to_numpy())
    order = np.argsort(-distance, kind="stable")[: min(LISTED_GENES, np.count_nonzero(distance > 0))]
    rows = [
        [str(gene), f"{a:,.0f}", f"{b:,.0f}", *(f"{value:.2f}" for value in estimates)]
        for gene, a, b, *estimates, _ in table.take(order).itertuples(index=False)
    ]
    return [["Surest large changes", "A", "B", "log2(A/B)", "From", "To"], *rows] if rows else []
