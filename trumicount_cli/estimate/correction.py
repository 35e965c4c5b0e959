"""Estimates to corrected counts: the rows of the output, and the library's totals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.estimate.estimates import Estimates
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.intervals import group_bounds, total_bounds
from trumicount_cli.estimate.options import FitOptions


def corrected_counts(histograms: Histograms, estimates: Estimates, options: FitOptions) -> pd.DataFrame:
    passes = histograms.passes(estimates.threshold)
    umis = histograms.sum(passes)
    lower, upper = group_bounds(estimates, umis, options.level)
    columns: dict[str, Any] = {
        **{key: histograms.keys[key] for key in histograms.keys.columns},
        "n.umis": umis.astype(np.int64),
        "n.tot": estimates.molecules,
        "efficiency": estimates.efficiency,
        "depth": estimates.depth,
        "loss": 1 - estimates.detection,
        "n.obs": umis.astype(np.int64) * len(histograms.reads),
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
    umis = histograms.umis[histograms.passes(estimates.threshold)]
    lower, upper = total_bounds(estimates, umis, level)
    reads, counts = histograms.pooled
    return estimates.centre | {
        "threshold": estimates.threshold,
        "molecules": estimates.copies,
        "strands": histograms.strands.name.lower(),
        "n.reads.prefilter": int(reads @ counts),
        "n.umis.prefilter": int(histograms.umis.sum()),
        "n.umis": int(umis.sum()),
        "n.tot": estimates.total,
        "n.tot.lower": float(lower),
        "n.tot.upper": float(upper),
        **estimates.figures,
    }


def is_vague(figures: Mapping[str, Any]) -> bool:
    """Whether a library's total is known to less than a factor of two."""
    return bool(figures["n.tot.upper"] > 2 * figures["n.tot.lower"])
