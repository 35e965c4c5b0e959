"""Which molecules of the sample share their UMI with a better-ranked one, in another gene or cell."""

import numpy as np
import pandas as pd

from trumicount_cli.alignments.hashing import ODD
from trumicount_cli.molecules.witnesses.excess import Testimony
from trumicount_cli.molecules.witnesses.neighbours import FINDINGS
from trumicount_cli.molecules.witnesses.packing import order_by, run_firsts, scramble
from trumicount_cli.molecules.witnesses.parents import effective_number, sums_above
from trumicount_cli.tables import KEYS, Floats, Ints, Mask, number_columns, sorted_names


def ranked(sample: pd.DataFrame) -> pd.DataFrame:
    """The sample by falling reads, then by a hash of all else, so in one order however it was gathered."""
    sample = sample.assign(**{key: sorted_names(sample[key]) for key in KEYS})
    ties = sample["umi"].to_numpy()
    for column in (*(sample[key].cat.codes for key in KEYS), *(sample[name] for name in FINDINGS)):
        ties = ties * ODD + column.to_numpy().astype(np.uint64)
    order, reads = np.argsort(scramble(ties)), sample["reads"].to_numpy()
    return sample.take(order[order_by(reads.max() - reads[order])]).reset_index(drop=True)


class Matches:
    """For each molecule of a ranked sample, the better-ranked ones that share a UMI, a cell or a gene."""

    def __init__(self, sample: pd.DataFrame) -> None:
        reads = sample["reads"].to_numpy()
        self.label = pd.factorize(sample["umi"].to_numpy())[0]
        rows = np.flatnonzero(np.bincount(self.label)[self.label] > 1)
        groups = {key: sample[key].cat.codes.to_numpy() for key in KEYS}
        groups |= {
            "both": number_columns(list(groups.values())).numbers,
            "all": np.zeros(len(reads), np.int8),
        }
        # By what is shared: the reads of those with its UMI, the reads of all, and their squares.
        self._above = {}
        for name, group in groups.items():
            matching = np.zeros(len(reads), np.int64)
            if len(rows):
                with_label = number_columns([self.label[rows], group[rows]]).numbers
                (matching[rows],) = _above(with_label, reads[rows])
            self._above[name] = np.array([matching, *_above(group, reads, reads**2)])

    def alone(self) -> Mask:
        """Whether none with its UMI differs in just one key."""
        matching = {name: above[0] for name, above in self._above.items()}
        return np.asarray(matching["cell"] + matching["gene"] == 2 * matching["both"])

    def differing_in(self, key: str, chance: Floats) -> Testimony:
        """The possible parents differ in just this key."""
        (other,) = set(KEYS) - {key}
        return _testimony(self._above[other] - self._above["both"], chance)

    def unrelated(self, chance: Floats) -> Testimony:
        """Those that differ in both keys are no parents, so their matches measure chance."""
        above = self._above
        return _testimony(above["all"] - above["cell"] - above["gene"] + above["both"], chance)


def _testimony(above: Ints, chance: Floats) -> Testimony:
    matching, reads, squares = above
    return Testimony.of(matching, reads, effective_number(reads, squares), chance)


def _above(group: Ints, *columns: Ints) -> list[Ints]:
    """For each row, each column's sum over the earlier rows of its group."""
    if not group.any():
        return [np.cumsum(column) - column for column in columns]
    order = order_by(group)
    firsts, totals = run_firsts(group[order]), [np.empty_like(column) for column in columns]
    for total, column in zip(totals, columns, strict=True):
        total[order] = sums_above(column[order], firsts)
    return totals
