"""The threshold with the least expected error."""

import numpy as np

from trumicount_cli.estimate.estimates import MODEL_DOUBT
from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.model.library import LibraryModel
from trumicount_cli.tables import Floats

# The share by which the phantoms that the model expects in a bin may be wrong.
PHANTOM_DOUBT = 0.25
# Phantoms left in also stretch the histogram, which makes moments overrate the loss.
MOMENTS_BIAS = 2.0
# A higher threshold that costs less than this share of the variance is taken, as the safer one.
TOLERANCE = 0.02


def best_threshold(model: LibraryModel, histograms: Histograms, *, weighted: bool) -> int:
    """For the median gene, at these genes' sizes. `weighted` counts a UMI by its chance of being true."""
    traits = model.traits(np.zeros(3))
    true, phantoms = model.true(traits) + 1e-100, model.phantoms(traits)
    weight = true / (true + phantoms) if weighted else np.ones(len(true))

    def kept(values: Floats) -> Floats:
        return np.cumsum(values[::-1])[::-1]

    variance = kept(weight**2 * (true + phantoms)) - kept(weight * true) ** 2
    bias = kept(weight * phantoms) * (PHANTOM_DOUBT if weighted else MOMENTS_BIAS)
    per_molecule = np.mean((true + phantoms).sum() / np.maximum(histograms.sum(), 5))
    error = (np.maximum(variance, 0) * per_molecule + bias**2) / kept(true) ** 2
    error += (MODEL_DOUBT * (1 / kept(true) - 1)) ** 2
    error[model.reads.edges[1:] > max(histograms.reads.min(axis=0).max(), model.reads.edges[1])] = np.inf
    best = int(error.argmin())
    while (
        best + 1 < len(error)
        and phantoms[best] > true[best]
        and error[best + 1] < (1 + TOLERANCE) * error.min()
    ):
        best += 1
    return int(model.reads.edges[1 + best])
