"""Intervals for a corrected count."""

from statistics import NormalDist

import numpy as np

from trumicount_cli.tables import Floats

# Beyond a factor of e^10, a bound says no more than "unknown".
MAX_LOG_WIDTH = 10


def count_interval(
    *, true: Floats, true_variance: Floats, detection: Floats, log_variance: Floats, level: float
) -> tuple[Floats, Floats]:
    """Bounds on N, of which `true` (give or take) were detected, each with an uncertain chance.

    Sampling gives the score interval, (true - N d)^2 = z^2 (N d (1 - d) + true_variance). The
    parameters give a log-normal one. On each side, the two distances add in quadrature.
    """
    z = NormalDist().inv_cdf((1 + level) / 2)
    shift = z**2 * (1 - detection) / 2
    half = np.sqrt(shift * (2 * true + shift) + z**2 * true_variance)
    factor = np.exp(np.minimum(z * np.sqrt(log_variance), MAX_LOG_WIDTH))
    # Downwards the two shrink each other, so that their sum stays above zero.
    sampled = 1 - (half - shift) / np.maximum(true, 1e-30)
    log_width = np.hypot(np.log(np.clip(sampled, 1e-30, 1)), np.log(factor))
    lower = true / detection * np.exp(-log_width) * (sampled > 0)
    upper = (true + np.hypot(half + shift, np.maximum(true, shift) * (factor - 1))) / detection
    # No fewer molecules can have been there than were seen.
    return np.maximum(lower, np.maximum(true - z * np.sqrt(true_variance), 0)), upper
