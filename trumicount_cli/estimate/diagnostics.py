"""What the pictures of a fit show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trumicount_cli.estimate.histograms import Histograms
from trumicount_cli.model.binned import bin_edges
from trumicount_cli.tables import Floats, Ints, Strands, sums


@dataclass(frozen=True)
class Observed:
    """A library's UMIs by their reads. Each counted strand is one observation."""

    edges: Ints
    """The least read count of each bin. The last bin is open."""
    umis: Floats

    @classmethod
    def of(cls, table: pd.DataFrame, threshold: int = 1) -> "Observed":
        """From a read-count table, whether or not it can be fitted."""
        strands = Strands.of(table)
        reads = table[list(strands.value if strands is Strands.COMBINE else strands.value[:1])].to_numpy().T
        umis = table["umis"].to_numpy() if "umis" in table else np.ones(len(table), np.int64)
        return cls.pooled(Histograms(pd.DataFrame(), np.zeros(0, int), reads, umis), threshold)

    @classmethod
    def pooled(cls, library: Histograms, threshold: int) -> "Observed":
        reads, umis = library.pooled
        top = min(reads[-1] + 1, library.ceiling)
        edges = bin_edges(floor=1, top=top, threshold=min(max(threshold, 1), top))[1:]
        return cls(edges, sums(np.searchsorted(edges, reads, side="right") - 1, umis, len(edges)))

    @property
    def widths(self) -> Ints:
        return np.append(np.diff(self.edges), max(self.edges[-1] // 5, 1))

    @property
    def shares(self) -> "pd.Series[float]":
        """Of the UMIs at one read count, by the middle of each bin."""
        return pd.Series(self.umis / self.widths / self.umis.sum(), self.edges + (self.widths - 1) / 2)
