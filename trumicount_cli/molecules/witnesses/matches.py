"""Which molecules of the sample share their UMI with a better-ranked one, in another gene or cell."""

import numpy as np
import pandas as pd

from trumicount_cli.molecules.witnesses.packing import order_by, run_firsts, scramble
from trumicount_cli.tables import KEYS, Floats, Ints, Mask, number_columns, sorted_names


def ranked(sample: pd.DataFrame) -> pd.DataFrame:
    """The sample by falling reads, then by a hash of all else, so in one order however it was gathered."""
    sample = sample.assign(**{key: sorted_names(sample[key]) for key in KEYS})
    ties = sample["umi"].to_numpy()
    for column in (*(sample[key].cat.codes for key in KEYS), sample["rank"] * 4 + sample["near"]):
        ties = scramble(ties) + column.to_numpy().astype(np.uint64)
    order, reads = np.argsort(scramble(ties)), sample["reads"].to_numpy()
    return sample.take(order[order_by(reads.max() - reads[order])]).reset_index(drop=True)


class Matches:
    """Counts, for each molecule of a ranked sample, the better-ranked ones that share things with it."""

    def __init__(self, sample: pd.DataFrame) -> None:
        self._keys = {key: sample[key].cat.codes.to_numpy() for key in KEYS}
        self.label = pd.factorize(sample["umi"].to_numpy())[0]
        self._repeated = np.flatnonzero(np.bincount(self.label)[self.label] > 1)
        both = number_columns(list(self._keys.values())).numbers
        self._any, self._same_umi = {}, {}
        for name, values in {**self._keys, "both": both, "neither": np.zeros(len(both), np.int8)}.items():
            self._any[name] = _earlier(values)
            self._same_umi[name] = np.zeros(len(both), np.int64)
            if len(rows := self._repeated):
                self._same_umi[name][rows] = _earlier(
                    number_columns([self.label[rows], values[rows]]).numbers
                )

    def differing_in(self, key: str) -> tuple[Mask, Ints]:
        """Whether one with its UMI differs in just this key; and how many with any UMI do."""
        (other,) = set(KEYS) - {key}
        return self._same_umi[other] > self._same_umi["both"], self._any[other] - self._any["both"]

    def unrelated(self) -> tuple[Floats, Floats]:
        """How many differ in both cell and gene: with its UMI, and with any."""
        same, every = (n["neither"] - n["cell"] - n["gene"] + n["both"] for n in (self._same_umi, self._any))
        return same, every


def _earlier(values: Ints) -> Ints:
    """How many earlier rows have each row's value."""
    counts = np.arange(len(values))
    if values.any():
        order = order_by(values)
        counts[order] = counts - run_firsts(values[order])
    return counts
