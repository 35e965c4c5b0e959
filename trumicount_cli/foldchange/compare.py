"""Count tables to fold changes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from trumicount_cli.errors import DataError, OptionError
from trumicount_cli.foldchange.posterior import Posterior
from trumicount_cli.foldchange.sides import Side, line_up
from trumicount_cli.tables import Floats, Ints

logger = logging.getLogger(__name__)

PSEUDOCOUNTS = {"weak": 0.5, "uniform": 0.0}


@dataclass(frozen=True, kw_only=True)
class FoldChanges:
    table: pd.DataFrame
    """`gene a b lfc lfc.lower lfc.upper lfc.mean`, sorted by gene."""
    normalization: float
    """The log2 constant that was subtracted."""
    prior: str

    @property
    def summary(self) -> dict[str, Any]:
        return {"normalization": self.normalization, "prior": self.prior, "genes": len(self.table)}


def fold_changes(
    a: pd.DataFrame | Sequence[pd.DataFrame],
    b: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    level: float = 0.95,
    prior: Literal["weak", "uniform"] = "weak",
    normalize: Literal["ml", "none"] = "ml",
) -> FoldChanges:
    """Estimate log2(A/B) for every gene of any table.

    Each side is one library's table, or a list of replicates, which are summed. A table has the columns
    `gene` and `count`, or is a result of `fit`. Of those, the observed `n.umis` enter the posterior,
    which is then moved by the log ratio of the detection rates, (1 - loss) / (1 - phantom.rate).
    The intervals cover sampling noise alone. Errors call a table by its `attrs["name"]`, if it has one.
    """
    if not 0 < level < 1:
        raise OptionError(f"the level is {level}; give one between 0 and 1")
    if prior not in PSEUDOCOUNTS:
        raise OptionError(f"there is no prior '{prior}'; give {' or '.join(PSEUDOCOUNTS)}")
    genes, side_a, side_b = line_up(_replicates(a), _replicates(b))
    constant = _normalization(side_a, side_b, normalize)
    offset = np.log2(side_a.pooled_detection()) - np.log2(side_b.pooled_detection())
    posterior = Posterior(
        a=side_a.pooled_counts(),
        b=side_b.pooled_counts(),
        shift=constant + offset,
        pseudocount=PSEUDOCOUNTS[prior],
    )
    lower, upper = posterior.interval(level)
    logger.info(
        f"{len(genes):,} genes; {posterior.a.sum():,.0f} counts against {posterior.b.sum():,.0f}; "
        f"normalization {constant:.4f}; the intervals cover sampling noise alone"
    )
    table = pd.DataFrame(
        {
            "gene": genes,
            "a": _whole_if_possible(posterior.a),
            "b": _whole_if_possible(posterior.b),
            "lfc": posterior.mode(),
            "lfc.lower": lower,
            "lfc.upper": upper,
            "lfc.mean": posterior.mean(),
        }
    )
    return FoldChanges(table=table, normalization=constant, prior=prior)


def _replicates(side: pd.DataFrame | Sequence[pd.DataFrame]) -> Sequence[pd.DataFrame]:
    return [side] if isinstance(side, pd.DataFrame) else side


def _normalization(a: Side, b: Side, method: str) -> float:
    if method == "none":
        return 0.0
    if method != "ml":
        raise OptionError(f"there is no normalization '{method}'; give ml or none")
    total_a, total_b = a.totals().sum(), b.totals().sum()
    if not total_a or not total_b:
        side = "B" if total_a else "A"
        raise DataError(
            f"every count of {side} is 0, so it cannot be normalized; check the step that counted"
        )
    return float(np.log2(total_a) - np.log2(total_b))


def _whole_if_possible(counts: Floats) -> Floats | Ints:
    """Integers are written with all their digits."""
    return counts if np.any(counts % 1) else counts.astype(np.int64)
