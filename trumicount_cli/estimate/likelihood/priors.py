"""What is plausible for a library before its data are seen. This matters only where the data say little."""

from dataclasses import dataclass, replace

import numpy as np

from trumicount_cli.model.library import Parameters
from trumicount_cli.tables import Floats

# How genes differ belongs to the protocol. Beside a library of the same one, these parameters keep this
# share of their priors' width. The rest vary from one preparation to the next, and stay free.
TIED = {"log_depth_spread": 0.15} | dict.fromkeys(
    [
        "upper_tail",
        "lower_tail",
        "log_efficiency_spread",
        "efficiency_slope",
        "log_phantom_spread",
        "phantom_depth_slope",
        "phantom_efficiency_slope",
    ],
    0.03,
)


@dataclass(frozen=True)
class Prior:
    """Independent normals, cut off at bounds. A centre below the lower bound makes that bound the mode."""

    centre: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    start: Floats

    def log_density(self, values: Floats) -> float:
        return float(-0.5 * np.sum(((values - self.centre) / self.sd) ** 2))

    def gradient(self, values: Floats) -> Floats:
        return (self.centre - values) / self.sd**2

    @property
    def precision(self) -> Floats:
        return np.diag(self.sd**-2.0)


def library_prior(rough_depth: float) -> Prior:
    """The rows are in the order of `Parameters`."""
    depth = np.log(rough_depth)
    # Phantoms are far shallower than true UMIs; nothing else tells the two apart.
    scale = np.log(0.03 * rough_depth)
    top_scale = np.log(max(0.1 * rough_depth, 0.3))
    rows = [
        # centre, sd, lower, upper, start
        (depth, 2.0, depth - 6, depth + 6, depth),
        (np.log(0.25), 0.8, -5, 1, np.log(0.3)),
        (0.03, 0.08, 0.01, 1, 0.03),
        (0.2, 0.3, 0.01, 0.5, 0.05),
        (0.4, 1.0, -5, 5, 0.4),
        (np.log(0.35), 0.6, -4, 1, np.log(0.35)),
        (0.0, 0.3, -2, 2, 0.0),
        (-0.5, 0.4, 0, 3, 0.05),
        (-0.05, 0.08, 0, 2, 0.02),
        (np.log(0.25), 0.8, -4, 0.7, np.log(0.25)),
        (scale, 1.2, scale - 8, top_scale, scale),
        (-0.5, 0.7, -1, 0.9, -0.7),
        (0.5, 0.5, -0.5, 1.5, 0.5),
        (0.0, 0.4, -2, 2, 0.0),
    ]
    return Prior(*np.array(rows).T)


def prior_beside(prior: Prior, own: Parameters, leader: Parameters) -> Prior:
    """For a library whose genes differ as those of `leader` do."""
    freedom = np.array([TIED.get(name, 1) for name in Parameters._fields])
    centre, start = (np.where(freedom < 1, leader, free) for free in (prior.centre, own))
    return replace(
        prior, centre=centre, sd=prior.sd * freedom, start=np.clip(start, prior.lower, prior.upper)
    )
