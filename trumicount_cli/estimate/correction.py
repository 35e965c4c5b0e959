"""Estimates to corrected counts: the rows of the output, and the library's totals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.estimate.estimates import Estimates
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.intervals import count_interval
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.tables import Floats


def corrected_counts(histograms: Histograms, estimates: Estimates, options: FitOptions) -> pd.DataFrame:
    passes = histograms.passes(estimates.threshold)
    umis = histograms.sum(passes).astype(np.int64)
    molecules = estimates.true / estimates.detection
    lower, upper = count_interval(
        true=estimates.true,
        true_variance=estimates.true_variance,
        detection=estimates.detection,
        log_variance=estimates.log_variance + _doubt(estimates, umis, estimates.true, molecules),
        level=options.level,
    )
    columns: dict[str, Any] = {
        **{key: histograms.keys[key] for key in histograms.keys.columns},
        "n.umis": umis,
        "n.tot": molecules,
        "efficiency": estimates.efficiency,
        "depth": estimates.depth,
        "loss": 1 - estimates.detection,
        "n.obs": umis * len(histograms.reads),
        "n.tot.lower": lower,
        "n.tot.upper": upper,
        "loss.sd": estimates.detection_sd,
        "phantom.rate": np.maximum(umis - estimates.true, 0) / np.maximum(umis, 1),
    }
    if options.include_filter_statistics:
        reads = histograms.reads.sum(axis=0, dtype=float)
        columns["n.reads"] = histograms.sum(reads * passes).astype(np.int64)
        columns["n.umis.prefilter"] = histograms.sum().astype(np.int64)
        columns["n.reads.prefilter"] = histograms.sum(reads).astype(np.int64)
    if estimates.predicted is not None:
        columns["n.predicted"] = estimates.predicted
    return pd.DataFrame(columns, copy=False)


def library_figures(histograms: Histograms, estimates: Estimates, level: float) -> dict[str, Any]:
    true, total = estimates.true.sum(dtype=float), np.sum(estimates.true / estimates.detection, dtype=float)
    umis = histograms.umis[histograms.passes(estimates.threshold)].sum()
    lower, upper = count_interval(
        true=true,
        true_variance=estimates.true_variance.sum(),
        detection=true / total,
        log_variance=estimates.total_log_variance + _doubt(estimates, umis, true, total),
        level=level,
    )
    reads, counts = histograms.pooled
    return estimates.centre | {
        "threshold": estimates.threshold,
        "molecules": estimates.copies,
        "strands": histograms.strands.name.lower(),
        "n.reads.prefilter": int(reads @ counts),
        "n.umis.prefilter": int(histograms.umis.sum()),
        "n.umis": int(umis),
        "n.tot": float(total),
        "n.tot.lower": float(lower),
        "n.tot.upper": float(upper),
        **estimates.figures,
    }


def is_vague(figures: Mapping[str, Any]) -> bool:
    """Whether a library's total is known to less than a factor of two."""
    return bool(figures["n.tot.upper"] > 2 * figures["n.tot.lower"])


def _doubt(estimates: Estimates, umis: Any, true: Any, molecules: Any) -> Floats:
    """The variance of a log count that comes from the model itself. It grows with the correction."""
    added, removed = (molecules - true) / np.maximum(true, 1e-9), (umis - true) / np.maximum(true, 1)
    return np.asarray(estimates.doubt**2 * (added**2 + removed**2))
