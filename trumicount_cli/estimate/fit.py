"""Read-count tables to corrected counts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.estimate.correction import corrected_counts, library_figures
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.moments import fit_moments
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.tables import KEYS, concat, keys_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    table: pd.DataFrame
    summary: dict[str, Any]
    groupwise: pd.DataFrame


def fit_libraries(libraries: Mapping[str, pd.DataFrame], options: FitOptions | None = None) -> Fit:
    """Correct the counts of one or more libraries, each a read-count table under its sample name."""
    options = options or FitOptions()
    tables, raw, figures = {}, {}, {}
    for name in sorted(libraries):
        histograms = _histograms(name, libraries[name], options)
        estimates = fit_moments(
            histograms,
            threshold=max(options.threshold or 1, 1),
            copies=options.molecules or 1,
            min_observations=options.groupwise_min_umis,
        )
        tables[name], raw[name] = corrected_counts(histograms, estimates, options), estimates.raw
        figures[name] = library_figures(histograms, estimates, options.level)
    return Fit(_stacked(tables), {"samples": figures}, _stacked(raw))


def _histograms(name: str, table: pd.DataFrame, options: FitOptions) -> Histograms:
    keys = [key for key in KEYS if key in (options.group_per or keys_of(table))]
    for key in set(keys) - set(table.columns):
        raise DataError(f"{name}: there is no {key} column; run `trumi umicount` with --group-per cell,gene")
    histograms = Histograms.of(table, keys)
    most, threshold = int(histograms.reads.min(axis=0).max()), options.threshold or 1
    if histograms.reads.max() == 1:
        raise DataError(
            f"{name}: every UMI has one read, so the input looks deduplicated or too shallow; "
            "use `umi_tools group`, not `dedup`, or sequence deeper"
        )
    if most < threshold:
        raise DataError(f"{name}: no UMI reaches {threshold} reads (the most is {most}); lower --threshold")
    return histograms


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    stacked = concat(list(tables.values()))
    if len(tables) > 1:
        codes = np.repeat(np.arange(len(tables)), list(map(len, tables.values())))
        stacked.insert(0, "sample", pd.Categorical.from_codes(codes, pd.Index(list(tables), dtype="str")))
    return stacked
