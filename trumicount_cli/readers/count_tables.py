"""Reads the tables that `lfc` compares.

Each library comes back as `gene [position] count`, or from a `fit` table as
`gene n.umis loss [phantom.rate] [loss.sd]`.
"""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from trumicount_cli.guessing.count_columns import (
    ESTIMATE_HEADINGS,
    STAR_ROWS,
    CountColumns,
    find_count_columns,
    listing,
)
from trumicount_cli.readers.delimited import TOTAL_NAMES, Delimited
from trumicount_cli.source import PathLike, Source, open_source

logger = logging.getLogger(__name__)

# Today's htseq-count puts `__` before these.
OLD_HTSEQ_ROWS = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
LEAST_COUNT = 1e-100  # Ratios to anything smaller overflow.
STRANDED_SHARE = 0.8
UNSTRANDED_SHARE = 0.6


def read_counts(path: PathLike, *, column: str | None = None) -> pd.DataFrame:
    """A file that holds one library. `column` is the heading of its counts, or their number from 1."""
    with open_source(path) as source:
        table = Delimited(source)
        columns = find_count_columns(table.layout)
        counts = _chosen(table, columns, column)
        rows = _read(table, columns, counts)
    if "sample" in rows and len(samples := rows["sample"].unique()) > 1:
        raise source.error(
            f"there are {len(samples):,} samples ({listing(list(samples))}); "
            "compare two with `trumi lfc --table FILE SAMPLE SAMPLE`"
        )
    name = _strand(source, rows, columns) if len(counts) > 1 else next(iter(counts))
    return _library(rows, columns, counts[name], source.name, f"column {name}")


def read_samples(path: PathLike, samples: Sequence[str], *, column: str | None = None) -> list[pd.DataFrame]:
    """The named libraries of one file: its columns, or the values of its `sample` (or else `cell`) column."""
    with open_source(path) as source:
        table = Delimited(source)
        columns = find_count_columns(table.layout)
        key = next((key for key in ("sample", "cell") if key in columns.names), None)
        if key is None:
            if columns.is_star or len(columns.counts) == 1:
                raise source.error("there is only one sample; give two such files, without --table")
            _check_samples(source, samples, columns.counts)
            counts = {sample: columns.counts[sample] for sample in samples}
            rows = _read(table, columns, counts)
            return [
                _library(rows, columns, counts[name], f"{source.name}, sample {name}") for name in samples
            ]
        counts = _chosen(table, columns, column)
        rows = _read(table, columns, counts)
    _check_samples(source, samples, list(rows[key].unique()))
    (at,) = counts.values()
    return [
        _library(rows[rows[key] == name], columns, at, f"{source.name}, {key} {name}") for name in samples
    ]


def _chosen(table: Delimited, columns: CountColumns, column: str | None) -> dict[str, int]:
    """The one column of counts, or STAR's three while the choice is open."""
    counts, source = columns.counts, table.source
    if column is None:
        if len(counts) > 1 and not columns.is_star:
            raise source.error(
                f"{len(counts):,} columns may hold counts ({listing(counts)}); compare two with "
                "`trumi lfc --table FILE SAMPLE SAMPLE`, or take one from each file with --column"
            )
        return counts
    numbered = {str(at + 1): at for at in range(table.layout.width)}
    headed = {heading: at for at, heading in enumerate(table.layout.header or [])}
    at = (numbered | headed | counts).get(column)
    if at is None or at in columns.names.values() or (columns.corrections and at not in counts.values()):
        raise source.error(f"'{column}' is not a column of counts; give --column one of: {listing(counts)}")
    return {column: at}


def _check_samples(source: Source, samples: Sequence[str], known: Collection[str]) -> None:
    for sample in samples:
        if sample not in known:
            raise source.error(f"there is no sample '{sample}'; choose from {listing(known)}")


def _read(table: Delimited, columns: CountColumns, counts: dict[str, int]) -> pd.DataFrame:
    """The rows that are genes. Counts come back under their position, as a sample may have any name."""
    labels = {
        f"column {at + 1}" if name.isdecimal() or name in columns.names else name: at
        for name, at in counts.items()
    }
    rows = table.read(names=columns.names, numbers=labels | columns.corrections, distinct=["position"])
    rows = rows.rename(columns=labels)
    if columns.corrections:
        fractional = (rows[list(counts.values())].to_numpy() % 1 > 0).any(axis=1)
        table.refuse(fractional, rows.index, "'n.umis' is not whole; remove any thousands separators")
    elif table.layout.find(*ESTIMATE_HEADINGS) is None:
        _refuse_thousands_points(table, rows[list(counts.values())])
    for at in counts.values():
        if ((values := rows[at].to_numpy()) < LEAST_COUNT).any(where=values > 0):
            rows[at] = values * (values >= LEAST_COUNT)
    genes = rows["gene"]
    table.refuse((genes == "").to_numpy(), rows.index, "the gene has no name; name it, or remove the row")
    tallies = genes.str.startswith("__") | genes.isin([*STAR_ROWS, *OLD_HTSEQ_ROWS])
    if genes.iloc[-1].lower() in TOTAL_NAMES:
        numbers = rows[list(counts.values())].to_numpy()
        tallies.iloc[-1] = np.allclose(numbers[-1], numbers[:-1].sum(axis=0))
    if "position" in rows:
        unplaced = ((rows["position"] == "") & ~tallies).to_numpy()
        table.refuse(unplaced, rows.index, "the position is missing; give it, or remove the row")
    if tallies.all():
        raise table.source.error("no row is a gene; check the annotation that the reads were counted with")
    if not tallies.any():
        return rows
    logger.info(f"{table.source.name}: left out {listing(list(genes[tallies].unique()))}")
    return rows[~tallies]


def _refuse_thousands_points(table: Delimited, counts: pd.DataFrame) -> None:
    """Spreadsheets may show 7638 as 7.638, which reads as a fraction."""
    values = counts.to_numpy()
    fractional = values != values.round()
    fractions = values[fractional]
    three_decimals = (fractions.round(3) == fractions).all() and (fractions.round(2) != fractions).any()
    if three_decimals and fractions.min() > 1 and values.max() < 1000:
        table.refuse(
            fractional.any(axis=1),
            counts.index,
            f"{fractions[0]:.3f} may be a fraction or have a thousands separator; "
            "save the table without such separators, or head a column of fractions 'est_counts'",
        )


def _strand(source: Source, rows: pd.DataFrame, columns: CountColumns) -> str:
    """STAR counts under all three strand rules; the wrong strand of a stranded library gets few reads."""
    totals = {name: float(rows[columns.counts[name]].sum()) for name in ("forward", "reverse")}
    larger = max(totals, key=totals.__getitem__)
    share = totals[larger] / sum(totals.values()) if totals[larger] else 0.5
    evidence = f"{share:.0%} of STAR's stranded counts are {larger}"
    remedy = "choose with --column unstranded, forward or reverse"
    if UNSTRANDED_SHARE < share < STRANDED_SHARE:
        raise source.error(f"{evidence}, which fits no protocol; {remedy}")
    logger.info(f"{source.name}: {evidence}; if that misleads, {remedy}")
    return larger if share >= STRANDED_SHARE else "unstranded"


def _library(
    rows: pd.DataFrame, columns: CountColumns, at: int, name: str, origin: str | None = None
) -> pd.DataFrame:
    count = "n.umis" if columns.corrections else "count"
    keys = [key for key in ("gene", "position") if key in columns.names]
    library = rows[[*keys, at, *columns.corrections]].rename(columns={at: count}).reset_index(drop=True)
    library.attrs["name"] = name
    genes = library["gene"].nunique()
    notes = [
        f"{genes:,} genes" + f", from {len(library):,} rows" * (genes < len(library)),
        "observed UMIs, with a detection offset" if columns.corrections else origin,
    ]
    logger.info(f"{name}: {'; '.join(filter(None, notes))}")
    return library
