"""Takes one library through the method that was asked for."""

from dataclasses import replace
from functools import partial

import numpy as np

from trumicount_cli.errors import DataError
from trumicount_cli.estimate.cells.depths import fit_cells, pooled, real_cells
from trumicount_cli.estimate.cells.entries import entry_estimates, summed
from trumicount_cli.estimate.estimates import Estimates
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood.goodness import model_doubt, model_figures
from trumicount_cli.estimate.likelihood.library import Fitted, fit_likelihood
from trumicount_cli.estimate.likelihood.posterior import posterior_estimates, predicted_umis, raw_estimates
from trumicount_cli.estimate.likelihood.threshold import best_threshold
from trumicount_cli.estimate.moments.shrinkage import fit_moments
from trumicount_cli.estimate.options import MAX_THRESHOLD, FitOptions
from trumicount_cli.model.library import Layers

# Molecules that share a UMI also share their reads, which the model does not allow for.
COLLISION_DOUBT = 0.2


def fit_genes(library: Histograms, options: FitOptions) -> Fitted:
    """The model of the library, and its genes over all cells."""
    fit = partial(fit_likelihood, threshold=options.threshold, copies=options.molecules)
    if not library.has_entries:
        return fit(library)
    real = real_cells(library)
    genes = fit(pooled(library, real))
    cells = fit_cells(library, genes, real)
    if cells.worth_layers(real):
        return fit(pooled(library, real, cells))
    model = replace(genes.model, layers=Layers(variance=cells.spread**2))
    return replace(genes, library=replace(genes.library, model=model))


def estimate(library: Histograms, fitted: Fitted | None, options: FitOptions) -> tuple[Histograms, Estimates]:
    """The groups of the result, and their estimates."""
    keys = options.keys(library.keys)
    groups = library.by(keys[0]) if library.has_entries and len(keys) == 1 else library
    threshold = _threshold(fitted, options)
    if fitted and options.method == "likelihood":
        return groups, _by_likelihood(library, fitted, threshold, options)

    if threshold > MAX_THRESHOLD:
        raise DataError(
            f"the reads call for a threshold of {threshold:,}, and moments takes at most {MAX_THRESHOLD:,}; "
            "use --method likelihood"
        )
    copies = fitted.model.reads.copies if fitted else options.molecules or 1
    estimates = fit_moments(
        groups, threshold=threshold, copies=copies, min_observations=options.groupwise_min_umis
    )
    if fitted and options.predict_depth:
        estimates = replace(
            estimates, predicted=_by_likelihood(library, fitted, threshold, options).predicted
        )
    return groups, _with_collisions(groups, estimates)


def _threshold(fitted: Fitted | None, options: FitOptions) -> int:
    if not fitted:
        return options.threshold or 1
    if options.threshold is None:
        return best_threshold(fitted.model, fitted.histograms, weighted=options.method == "likelihood")
    return max(options.threshold, int(fitted.model.reads.edges[1]))


def _by_likelihood(library: Histograms, fitted: Fitted, threshold: int, options: FitOptions) -> Estimates:
    estimates, figures = posterior_estimates(fitted, threshold), model_figures(fitted)
    raw = raw_estimates(fitted, estimates) if options.groupwise_fits else None
    estimates = replace(estimates, raw=raw, figures=figures, doubt=model_doubt(figures["fit"]))
    if not library.has_entries:
        predicted = predicted_umis(fitted, options.predict_depth) if options.predict_depth else None
        return _with_collisions(library, replace(estimates, predicted=predicted))

    real = real_cells(library)
    estimates = replace(estimates, figures=figures | {"barcodes": len(real), "cells": int(real.sum())})
    estimates = entry_estimates(library, estimates, fit_cells(library, fitted, real), options.predict_depth)
    estimates, keys = _with_collisions(library, estimates), options.keys(library.keys)
    return summed(library, estimates, keys[0]) if len(keys) == 1 else estimates


def _with_collisions(groups: Histograms, estimates: Estimates) -> Estimates:
    """A molecule that hides behind another's UMI is lost too."""
    if groups.hidden is None:
        return estimates
    distinct = 1 / (1 + groups.hidden / np.maximum(groups.sum(), 1))
    doubt, detection = -COLLISION_DOUBT * np.log(distinct), estimates.detection * distinct
    return replace(
        estimates,
        detection=detection,
        detection_sd=np.hypot(estimates.detection_sd * distinct, doubt * detection),
        log_variance=estimates.log_variance + doubt**2,
        total_log_variance=estimates.total_log_variance
        + float(np.average(doubt, weights=estimates.true / detection)) ** 2,
    )
