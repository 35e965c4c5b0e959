"""How well the model matches the library's histogram, and the rest of what the summary says about it."""

from typing import Any

import numpy as np

from trumicount_cli.estimate.estimates import MODEL_ERROR
from trumicount_cli.estimate.likelihood.genes import Assigned
from trumicount_cli.estimate.likelihood.library import Fitted
from trumicount_cli.model.library import LibraryModel, Yield
from trumicount_cli.tables import Floats

# The share of misplaced UMIs, beyond twice what chance misplaces, up to which a fit earns each word.
VERDICTS = ((0.01, "good"), (0.03, "fair"), (np.inf, "poor"))
ERROR_PER_DISTANCE = 10


def observed_histogram(fitted: Fitted) -> Floats:
    return np.asarray(fitted.counts.sum(axis=0).reshape(len(fitted.model.layers.offsets), -1).sum(axis=0))


def expected_histogram(model: LibraryModel, assigned: list[Assigned]) -> Yield:
    """The true UMIs and the phantoms that the genes' posteriors expect in each visible bin."""
    expected = np.zeros((2, len(model.reads.edges) - 1))
    for some in assigned:
        parts = np.array(model.umis(some.grid.traits.in_layers(model.layers)))
        expected += np.einsum(
            "nl,pnlb->pb", some.umis.sum(axis=-1) / (parts.sum(axis=(0, 3)) + 1e-200), parts
        )
    return Yield(*expected)


def model_error(fit: dict[str, Any]) -> float:
    """A model that misplaces UMIs where they can be seen is trusted less where they cannot."""
    return float(np.hypot(MODEL_ERROR, ERROR_PER_DISTANCE * max(fit["distance"] - 2 * fit["by.chance"], 0)))


def agreement(observed: Floats, expected: Floats) -> dict[str, Any]:
    """`distance` is the total variation distance: the share of UMIs that would have to change their bin."""
    distance = np.abs(observed - expected).sum() / 2 / observed.sum()
    by_chance = np.sqrt(2 / np.pi * expected).sum() / 2 / observed.sum()
    verdict = next(word for limit, word in VERDICTS if distance - 2 * by_chance <= limit)
    return {"distance": distance, "by.chance": by_chance, "verdict": verdict}


def model_figures(fitted: Fitted, assigned: list[Assigned]) -> dict[str, Any]:
    """`phantom.share` is as yet without the witnessed phantoms."""
    model = fitted.model
    true, phantoms = expected_histogram(model, assigned)
    return {
        "phantom.share": phantoms.sum() / (true + phantoms).sum(),
        "poor.share": float(model.poor_share(model.median_gene)),
        "depth.sd.between": np.exp(model.parameters.log_depth_sd),
        "depth.sd.within": np.sqrt(model.parameters.within_variance),
        **({} if fitted.loading is None else {"sharing": fitted.loading}),
        "fit": agreement(observed_histogram(fitted), true + phantoms)
        | {"at.bounds": list(fitted.average.at_bounds)},
    }
