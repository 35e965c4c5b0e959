"""The automatic threshold of either method."""

import numpy as np

from trumicount_cli.estimate.estimates import MODEL_ERROR
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.estimate.likelihood.library import Fitted
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats, Mask

# Counting a UMI by its chance of being true gains nothing where that is below this.
LEAST_TRUE_SHARE = 0.1
# Phantoms left in also stretch the histogram, which makes moments overrate the loss.
MOMENTS_BIAS = 2.0


def likelihood_threshold(fitted: Fitted) -> int:
    """Cuts the first bins while nearly all their UMIs are phantoms that the labels could not pick out."""
    model = fitted.model
    usable = (model.umis(model.median_gene).true_share >= LEAST_TRUE_SHARE) | _beyond_the_reads(
        model, fitted.histograms
    )[1:]
    return int(model.reads.edges[1 + usable.argmax()])


def _beyond_the_reads(model: LibraryModel, histograms: Histograms) -> Mask:
    """For each visible bin and one more, whether a threshold there would leave no UMI."""
    edges = model.reads.edges[1:]
    return np.append(edges > max(histograms.reads.min(axis=0).max(), edges[0]), True)


def moments_threshold(fitted: Fitted) -> int:
    """The one with the least expected squared error for the median gene, at the library's gene sizes.

    With t true UMIs and p phantoms kept per molecule, a gene of N molecules has the relative error
    (t + p - t^2) / (N t^2) from sampling, (2 p / t)^2 from phantoms, and the model's from the loss.
    """
    model, histograms = fitted.model, fitted.histograms
    true, phantoms = model.umis(model.median_gene)
    true = true + 1e-100

    def kept(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1]

    variance = np.maximum(kept(true + phantoms) - kept(true) ** 2, 0)
    per_molecule = np.mean((true + phantoms).sum() / np.maximum(histograms.sum(), 5))
    error = (variance * per_molecule + (MOMENTS_BIAS * kept(phantoms)) ** 2) / kept(true) ** 2
    error += (MODEL_ERROR * (1 / kept(true) - 1)) ** 2
    error[_beyond_the_reads(model, histograms)[:-1]] = np.inf
    return int(model.reads.edges[1 + error.argmin()])
