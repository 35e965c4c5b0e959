"""From the verdicts on the sample to the expected phantoms in each row of the read-count table."""

import numpy as np
import pandas as pd

from trumicount_cli.molecules.witnesses.verdicts import read_classes
from trumicount_cli.tables import WITNESSES, Floats, Ints, keys_of, number_columns, sums

# Genes are alike if their depths are within half an octave.
STEPS_PER_OCTAVE = 2
# The rate of a whole read class counts as so many molecules at each depth, for those that the sample lacks.
PRIOR_MOLECULES = 5


def spread(table: pd.DataFrame, judged: pd.DataFrame) -> dict[str, Floats]:
    """The witnesses' columns for a table whose rows are distinct.

    A judged molecule counts with its own probability. Any other gets the mean of the judged ones with like
    reads, in genes of like depth.
    """
    names = [name for name in WITNESSES if name in judged]
    if not names:
        return {}
    row, count = _rows_of(judged, table), len(table)
    judged, row = judged[row >= 0], row[row >= 0]
    columns = {name: sums(row, judged[name].to_numpy(), count) for name in names}
    umis = table["umis"].to_numpy()
    inside = np.bincount(row, minlength=count)
    if (inside != umis).any():
        classes = read_classes(table["reads"].to_numpy())
        steps = _depth_steps(table)
        alike = classes * (steps.max() + 1) + steps
        for name, own in columns.items():
            overall = (sums(classes, own) / np.maximum(sums(classes, inside), 1))[classes]
            pooled = sums(alike, own)[alike] + PRIOR_MOLECULES * overall
            rate = pooled / (sums(alike, inside)[alike] + PRIOR_MOLECULES)
            # Only a part that was edited has more of the sample in a row than UMIs.
            columns[name] = own * np.minimum(umis / np.maximum(inside, 1), 1)
            columns[name] += rate * np.maximum(umis - inside, 0)
    return columns


def _rows_of(judged: pd.DataFrame, table: pd.DataFrame) -> Ints:
    """Each molecule's row of the table, or -1."""
    columns = [np.concatenate([table["reads"], judged["reads"]])]
    for key in keys_of(table):
        own, theirs = table[key].cat, judged[key].cat
        recoded = own.categories.get_indexer(theirs.categories)[theirs.codes]
        columns.append(np.concatenate([own.codes, recoded]))
    numbers = number_columns(columns).numbers[len(table) :]
    return np.where(numbers < len(table), numbers, -1)


def _depth_steps(table: pd.DataFrame) -> Ints:
    """The depth of each row's gene, or else cell, on a log scale.

    Depth is the reads of a random read's UMI, sum r^2 / sum r, which phantoms hardly lower.
    """
    group = table[keys_of(table)[-1]].cat.codes.to_numpy()
    reads = table["reads"].to_numpy().astype(float)
    total = reads * table["umis"].to_numpy()
    depth = sums(group, total * reads)[group] / sums(group, total)[group]
    return np.asarray(STEPS_PER_OCTAVE * np.log2(depth), np.int64)
