"""What either method finds out about one library."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trumicount_cli.tables import Floats, Strands

# No model is exact: the molecules that it adds and the phantoms that it removes may be off by this share.
MODEL_ERROR = 0.05


class Span(NamedTuple):
    """The factors by which other readings of the UMIs with few reads move the two bounds of an interval."""

    lower: Floats
    upper: Floats


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """Arrays have an entry per group."""

    threshold: int
    copies: int
    centre: dict[str, float]
    """The library-wide `efficiency`, `depth` and `loss`."""
    efficiency: Floats
    depth: Floats
    detection: Floats
    """1 - loss."""
    detection_sd: Floats
    true: Floats
    """The expected number of true UMIs among those that pass the threshold."""
    true_variance: Floats
    log_variance: Floats
    """The variance that the uncertain parameters give log(true / detection)."""
    total_log_variance: float
    """The same for the library's total."""
    cell_log_variance: Floats | None = None
    """The part of `log_variance` that all the genes of a cell share."""
    span: Span | None = None
    total_span: Span | None = None
    model_error: float = MODEL_ERROR
    predicted: Floats | None = None
    raw: pd.DataFrame | None = None
    """Unshrunken estimates, a row per gene or group."""
    figures: dict[str, Any] = field(default_factory=dict)
    """What else the summary should say."""

    @property
    def molecules(self) -> Floats:
        return self.true / self.detection

    @property
    def total(self) -> float:
        return float(np.sum(self.molecules, dtype=float))


def groupwise_table(
    keys: pd.DataFrame, observations: Floats, raw: dict[str, Floats], estimates: Estimates
) -> pd.DataFrame:
    """The library-wide, raw and shrunken value of each estimate."""
    table = keys.assign(**{"n.obs": observations.astype(np.int64)})
    shrunk = {"efficiency": estimates.efficiency, "depth": estimates.depth, "loss": 1 - estimates.detection}
    for name, values in shrunk.items():
        table[f"{name}.all"], table[f"{name}.raw"], table[name] = estimates.centre[name], raw[name], values
    return table


def detection(passing: Floats, seen: Floats, strands: Strands) -> Floats:
    """The chance that a molecule is counted, from one strand's P(C >= T) and P(C >= 1)."""
    if strands is Strands.NONE:
        return passing
    return passing * (seen if strands is Strands.FILTER else passing)
