"""Read-count tables to corrected counts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError
from trumicount_cli.estimate.correction import corrected_counts, library_figures
from trumicount_cli.estimate.estimates import Estimates
from trumicount_cli.estimate.goodness import model_doubt, model_figures
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood import Fitted, fit_likelihood, fit_together
from trumicount_cli.estimate.moments import fit_moments
from trumicount_cli.estimate.options import FitOptions
from trumicount_cli.estimate.posterior import posterior_estimates, predicted_umis, raw_estimates
from trumicount_cli.estimate.threshold import best_threshold
from trumicount_cli.tables import KEYS, concat, keys_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    table: pd.DataFrame
    summary: dict[str, Any]
    groupwise: pd.DataFrame | None


def fit_libraries(
    libraries: Mapping[str, pd.DataFrame],
    options: FitOptions | None = None,
    *,
    files: Mapping[str, str] | None = None,
) -> Fit:
    """Correct the counts of libraries, each a read-count table under its sample name. Errors name `files`."""
    options, files = options or FitOptions(), files or {}
    histograms = {
        name: _histograms(files.get(name, name), libraries[name], options) for name in sorted(libraries)
    }
    models = {}
    if options.needs_likelihood:
        models = {
            name: fit_likelihood(library, threshold=options.threshold, copies=options.molecules)
            for name, library in histograms.items()
        }
    if len(models) > 1 and options.method == "likelihood":
        models = dict(zip(models, fit_together(list(models.values())), strict=True))

    tables, raw, figures = {}, {}, {}
    for name, library in histograms.items():
        estimates = _estimates(library, models.get(name), options)
        tables[name] = corrected_counts(library, estimates, options)
        figures[name] = library_figures(library, estimates, options.level)
        if options.groupwise_fits and estimates.raw is not None:
            raw[name] = estimates.raw
        _describe(name, figures[name], options)
    return Fit(_stacked(tables), {"samples": figures}, _stacked(raw) if raw else None)


def _estimates(histograms: Histograms, fitted: Fitted | None, options: FitOptions) -> Estimates:
    threshold, copies = max(options.threshold or 1, 1), options.molecules or 1
    if fitted:
        copies = fitted.model.reads.copies
        if options.threshold is None:
            threshold = best_threshold(
                fitted.model, fitted.histograms, weighted=options.method == "likelihood"
            )
        threshold = max(threshold, int(fitted.model.reads.edges[1]))
    if fitted and options.method == "likelihood":
        estimates = posterior_estimates(fitted, threshold)
        raw = raw_estimates(fitted, estimates) if options.groupwise_fits else None
        figures = model_figures(fitted)
        estimates = replace(estimates, raw=raw, figures=figures, doubt=model_doubt(figures["fit"]))
    else:
        estimates = fit_moments(
            histograms, threshold=threshold, copies=copies, min_observations=options.groupwise_min_umis
        )
    if fitted and options.predict_depth:
        estimates = replace(estimates, predicted=predicted_umis(fitted, options.predict_depth))
    return estimates


def _describe(name: str, figures: dict[str, Any], options: FitOptions) -> None:
    chosen = ["" if given is not None else " (auto)" for given in (options.threshold, options.molecules)]
    log.info(
        "%s: threshold %d%s, starting copies %d%s, efficiency %.2f, depth %.3g, loss %.1f%%",
        *(name, figures["threshold"], chosen[0], figures["molecules"], chosen[1]),
        *(figures["efficiency"], figures["depth"], 100 * figures["loss"]),
    )
    counts = [f"{figures[key]:,.0f}" for key in ("n.tot", "n.tot.lower", "n.tot.upper", "n.umis.prefilter")]
    log.info("%s: %s molecules (%s to %s) behind %s UMIs", name, *counts)
    if figures["n.tot.upper"] > 2 * figures["n.tot.lower"]:
        log.warning("%s: the reads say little about the total; more reads per molecule would narrow it", name)
    if figures.get("fit", {}).get("verdict") == "poor":
        share = 100 * figures["fit"]["distance"]
        log.warning(
            "%s: the model misplaces %.1f%% of the UMIs, so the intervals may be too narrow", name, share
        )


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
        names = pd.Index(list(tables), dtype="str")
        stacked.insert(0, "sample", pd.Series(pd.Categorical.from_codes(codes, names)))
    return stacked
