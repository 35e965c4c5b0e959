"""How much larger one library is than another."""

from dataclasses import dataclass

import numpy as np

from trumicount_cli.errors import DataError
from trumicount_cli.foldchange.options import Normalization
from trumicount_cli.tables import Floats, Mask


@dataclass(frozen=True)
class Normalizer:
    method: Normalization
    controls: Mask | None = None

    def log_ratio(self, a: Floats, b: Floats, names: tuple[str, str] = ("A", "B")) -> float:
        """The log2 ratio of an unchanged gene, from two vectors of counts by gene."""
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
        return float(np.median(np.log2(a[both]) - np.log2(b[both])))

    def shares(self, libraries: Floats, names: list[str]) -> Floats:
        """Each replicate's share of its side. Replicates differ in size even if the sides need no scaling."""
        if len(libraries) == 1:
            return np.ones(1)
        normalizer = Normalizer("ml") if self.method == "none" else self
        pooled = libraries.sum(axis=0)
        pairs = zip(libraries, names, strict=True)
        sizes = np.exp2([normalizer.log_ratio(counts, pooled, (name, "its side")) for counts, name in pairs])
        return np.asarray(sizes / sizes.sum())
