"""Lines up the libraries of the two sides of a comparison, gene by gene."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.tables import Floats, Ints, Mask, sorted_names

logger = logging.getLogger(__name__)

FEW_SHARED_GENES = 0.1
MAX_COUNT = 1e12


@dataclass(frozen=True)
class Side:
    """The replicates of one condition, as arrays of libraries by genes."""

    counts: Floats
    detection: Floats
    """The counts expected for each molecule; 1 for plain counts."""

    def totals(self) -> Floats:
        """Each library's corrected total."""
        return np.asarray((self.counts / self.detection).sum(axis=1))

    def pooled_counts(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0))

    def pooled_detection(self) -> Floats:
        """A replicate weighs by its share of the molecules, not by the gene's own noisy count."""
        totals = self.totals()
        return np.asarray(np.average(self.detection, axis=0, weights=totals if totals.any() else None))


def line_up(a: Sequence[pd.DataFrame], b: Sequence[pd.DataFrame]) -> tuple["pd.Categorical[str]", Side, Side]:
    """The sorted genes of any library, and the two sides over those genes."""
    if not a or not b:
        raise DataError("each side needs at least one count table")
    tables = [*a, *b]
    for table in tables:
        _check(table)
    if len({_is_fitted(table) for table in tables}) > 1:
        logger.warning("only some tables are corrected for loss, which biases the ratios; fit them all")
    names = sorted_names(pd.concat([table["gene"].astype("str") for table in tables]))
    size = len(names.categories)
    rows = np.split(names.codes, np.cumsum([len(table) for table in tables[:-1]]))
    libraries = [_per_gene(table, genes, size) for table, genes in zip(tables, rows, strict=True)]
    counts, detection = map(np.array, zip(*libraries, strict=True))
    genes = pd.Categorical.from_codes(np.arange(size), names.categories)
    _check_names(genes, rows)
    return genes, Side(counts[: len(a)], detection[: len(a)]), Side(counts[len(a) :], detection[len(a) :])


def _is_fitted(table: pd.DataFrame) -> bool:
    return "n.umis" in table and "loss" in table


def _counts(table: pd.DataFrame) -> Floats:
    return table["n.umis" if _is_fitted(table) else "count"].to_numpy(float)


def _check(table: pd.DataFrame) -> None:
    if "gene" not in table or not (_is_fitted(table) or "count" in table):
        raise DataError("a count table needs the columns 'gene' and 'count', or 'gene', 'n.umis' and 'loss'")
    if table.empty or table["gene"].isna().any():
        raise DataError("a count table is empty, or has a row without a gene; name each row's gene")
    if "sample" in table and table["sample"].nunique() > 1:
        raise DataError("a count table holds several samples; give each as a table of its own")
    counts = _counts(table)
    _refuse(table, ~((counts >= 0) & (counts <= MAX_COUNT)), f"give a count from 0 to {MAX_COUNT:g}")


def _refuse(table: pd.DataFrame, bad: Mask, remedy: str) -> None:
    if bad.any():
        place = f"{table.attrs['name']}, " if "name" in table.attrs else ""
        raise DataError(f"{place}gene {table['gene'].iloc[bad.argmax()]}: {remedy}")


def _per_gene(table: pd.DataFrame, genes: Ints, size: int) -> tuple[Floats, Floats]:
    """One library's counts and detection rates. A gene's rows, such as its cells, are summed."""
    observed = _counts(table)
    counts = np.bincount(genes, observed, size).astype(float)
    if not _is_fitted(table):
        return counts, np.ones(size)

    kept = 1 - table["loss"].to_numpy(float)
    real = 1 - table["phantom.rate"].to_numpy(float) if "phantom.rate" in table else np.ones(len(table))
    known = (kept > 0) & (kept <= 1) & (real > 0) & (real <= 1)
    _refuse(table, ~known & (observed > 0), "'loss' and 'phantom.rate' must be from 0 to below 1; fit again")
    genes, observed, rates = genes[known], observed[known], kept[known] / real[known]
    # Rows weigh by their molecules, or equally where the gene has none.
    weights = np.where(counts[genes] > 0, observed / rates, 1)
    total = np.bincount(genes, weights, size)
    listed = total > 0
    rates = np.bincount(genes, weights * rates, size)[listed] / total[listed]
    # A gene that is not listed had the same chance to be seen as a typical one, not a perfect chance.
    detection = np.full(size, np.median(rates) if len(rates) else 1.0)
    detection[listed] = rates
    return counts, detection


def _check_names(genes: "pd.Categorical[str]", rows: Sequence[Ints]) -> None:
    """Tables that name their genes differently would give nothing but false changes."""
    first, *others = (np.bincount(library, minlength=len(genes)) > 0 for library in rows)
    for other in others:
        shared = np.count_nonzero(first & other)
        if shared < FEW_SHARED_GENES * min(first.sum(), other.sum()):
            examples = f"{genes[(first & ~other).argmax()]} and {genes[(other & ~first).argmax()]}"
            logger.warning(
                f"two tables share only {shared:,} gene names (compare {examples}); use one annotation"
            )
            return
