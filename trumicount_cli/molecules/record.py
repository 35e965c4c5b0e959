"""The record that every source of molecules yields, and that every later step takes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from trumicount_cli.counting import Ledger
from trumicount_cli.molecules.spots import Spots
from trumicount_cli.tables import Ints, Mask, Numbering, number_columns, sums


@dataclass(frozen=True, kw_only=True)
class Molecules:
    """Arrays have an entry per molecule, phantoms included. What a source does not tell is None.

    A *bundle* is the molecules whose UMIs are compared: those of equal keys, region and site. A record
    holds whole bundles, and nothing reaches from one to another, so no result depends on where a library
    is cut into records.
    """

    keys: pd.DataFrame
    """A categorical column for each thing that molecules are counted by, such as `gene` and `cell`."""
    reads: Ints
    umis: "pd.Series[str] | None" = None
    region: Ints | None = None
    """Numbers the contigs, or the upstream runs: a gene's name may lie on several, as on X and Y."""
    site: Ints | None = None
    """Numbers the positions, where UMIs are compared at each."""
    start: Ints | None = None
    end: Ints | None = None
    """The 5' ends of read 1 and of read 2."""
    duplex: Ints | None = None
    minus: Mask | None = None
    """Where entries are strands: partners share their number, and `minus` marks the second."""
    spots: Spots | None = None
    """Where the reads lay on the flow cell, until optical duplicates have been removed."""
    merged: bool | None = None
    """Whether the UMIs have been through a directional merge."""
    may_collide: bool = True
    """False if the source has told molecules apart by more than the bundle and the UMI."""

    def __len__(self) -> int:
        return len(self.reads)

    def labels(self) -> "pd.Series[str]":
        """The UMIs, for a step that cannot do without."""
        assert self.umis is not None
        return self.umis

    def take(self, rows: Ints) -> Self:
        taken: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, pd.Series | pd.DataFrame):
                taken[field.name] = value.take(rows).reset_index(drop=True)
            elif isinstance(value, np.ndarray):
                taken[field.name] = value[rows]
        if self.spots:
            to = np.full(len(self), -1)
            to[rows] = np.arange(len(rows))
            taken["spots"] = self.spots.moved(to)
        return replace(self, **taken)

    def without(self, unwanted: Mapping[str, Mask], ledger: Ledger) -> Self:
        """Drop molecules, and book their reads under the reason."""
        kept = ledger.sift(self.reads, unwanted)
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def joined(self, into: Ints) -> Self:
        """Give each molecule's reads to the one in that row. Only those that get any are left."""
        reads = sums(into, self.reads, len(self)).astype(np.int64)
        return replace(self, reads=reads, spots=self.spots and self.spots.moved(into)).take(
            np.flatnonzero(reads)
        )

    def bundles(self) -> Ints:
        """Each molecule's bundle, numbered as they first appear."""
        return self.number(self.region, self.site).numbers

    def number(self, *columns: "Ints | pd.Series[Any] | None") -> Numbering:
        """Number the distinct combinations of the keys and those of these columns that are known."""
        known = [*(column for _, column in self.keys.items()), *(c for c in columns if c is not None)]
        return number_columns(known)
