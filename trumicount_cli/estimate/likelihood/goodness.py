"""How well the model matches the library's histogram, and the rest of what the summary says about it."""

from typing import Any

import numpy as np

from trumicount_cli.estimate.estimates import MODEL_DOUBT
from trumicount_cli.estimate.likelihood.library import Fitted
from trumicount_cli.tables import Floats

# The share of misplaced UMIs, beyond twice what chance misplaces, up to which a fit earns each word.
VERDICTS = ((0.01, "good"), (0.03, "fair"), (np.inf, "poor"))
DOUBT_PER_DISTANCE = 10


def observed_histogram(fitted: Fitted) -> Floats:
    return np.asarray(_by_layer(fitted).sum(axis=(0, 1)))


def expected_histogram(fitted: Fitted) -> tuple[Floats, Floats]:
    """The true UMIs and the phantoms that the genes' posteriors expect in each visible bin."""
    model, sizes, expected = fitted.model, _by_layer(fitted).sum(axis=-1), []
    for scores in fitted.posterior.sigma_points():
        traits = model.layered(scores)
        parts = np.array([model.true(traits), model.phantoms(traits)])
        expected.append(np.einsum("gl,pglb->pb", sizes / (parts.sum(axis=(0, 3)) + 1e-200), parts))
    true, phantoms = np.mean(expected, axis=0)
    return true, phantoms


def model_doubt(fit: dict[str, Any]) -> float:
    """A model that misplaces UMIs where they can be seen is trusted less where they cannot."""
    return float(np.hypot(MODEL_DOUBT, DOUBT_PER_DISTANCE * max(fit["distance"] - fit["by.chance"], 0)))


def agreement(observed: Floats, expected: Floats) -> dict[str, Any]:
    """`distance` is the total variation distance: the share of UMIs that would have to change their bin."""
    distance = np.abs(observed - expected).sum() / 2 / observed.sum()
    by_chance = np.sqrt(2 / np.pi * expected).sum() / 2 / observed.sum()
    verdict = next(word for limit, word in VERDICTS if distance - 2 * by_chance <= limit)
    return {"distance": distance, "by.chance": by_chance, "verdict": verdict}


def model_figures(fitted: Fitted) -> dict[str, Any]:
    true, phantoms = expected_histogram(fitted)
    expected = true + phantoms
    parameters = fitted.model.parameters
    return {
        "phantom.share": phantoms.sum() / expected.sum(),
        "depth.sd.between": np.ptp(fitted.model.traits(np.array([[-1.0, 0, 0], [1, 0, 0]])).log_depth) / 2,
        "depth.sd.within": np.sqrt(parameters.within_variance),
        **({} if fitted.loading is None else {"sharing": fitted.loading}),
        "fit": agreement(observed_histogram(fitted), expected),
    }


def _by_layer(fitted: Fitted) -> Floats:
    return fitted.counts.reshape(len(fitted.counts), len(fitted.model.layers.offsets), -1)
