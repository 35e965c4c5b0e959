"""How much larger one library is than another."""

from dataclasses import dataclass

import numpy as np

from trumicount_cli.errors import DataError
from trumicount_cli.foldchange.options import Normalization
from trumicount_cli.tables import Floats, Mask

MEDIAN_MIN_COUNT = 10
"""Expected in the smaller library. Ratios of lower counts take few values, and are biased by zeros."""
MEDIAN_MIN_GENES = 20
"""With fewer genes of that size, the median of all is the steadier."""


@dataclass(frozen=True)
class Normalizer:
    method: Normalization
    controls: Mask | None = None

    def log_ratio(self, a: Floats, b: Floats, names: tuple[str, str] = ("A", "B")) -> float:
        """The log2 ratio of an unchanged gene, from two vectors of counts by gene.

        `ml` is log2(sum a / sum b), the maximum likelihood estimate if no gene changed. `median` is the
        median of log2(a / b), which assumes only that as many genes rose as fell.
        Given control genes, only they are used.
        """
        if self.method == "none":
            return 0.0
        kind = ""
        if self.controls is not None:
            a, b, kind = a[self.controls], b[self.controls], "control "
        for name, counts in zip(names, (a, b), strict=True):
            if not counts.any():
                remedy = "choose other control genes" if kind else "check the step that counted"
                raise DataError(f"every {kind}count of {name} is 0, so it cannot be normalized; {remedy}")
        if self.method == "ml":
            return float(np.log2(a.sum()) - np.log2(b.sum()))
        if not (both := (a > 0) & (b > 0)).any():
            raise DataError(f"no {kind}gene has counts in both {' and '.join(names)}; use --normalize ml")
        expected_in_smaller = (a + b) * min(a.sum(), b.sum()) / (a.sum() + b.sum())
        large = both & (expected_in_smaller >= MEDIAN_MIN_COUNT)
        both = large if large.sum() >= MEDIAN_MIN_GENES else both
        return float(np.median(np.log2(a[both]) - np.log2(b[both])))

    def for_replicates(self) -> "Normalizer":
        """Replicates differ in size even if the sides need no scaling."""
        return Normalizer("ml") if self.method == "none" else self

    def shares(self, libraries: Floats, names: list[str]) -> Floats:
        """Each replicate's size factor against the sum of its side, scaled so that they add up to 1."""
        if len(libraries) == 1:
            return np.ones(1)
        normalizer = self.for_replicates()
        pooled = libraries.sum(axis=0)
        pairs = zip(libraries, names, strict=True)
        sizes = np.exp2([normalizer.log_ratio(counts, pooled, (name, "its side")) for counts, name in pairs])
        return np.asarray(sizes / sizes.sum())
