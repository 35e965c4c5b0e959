"""A made-up genome, whose genes take turns on its contigs."""

import numpy as np
import pandas as pd

from trumicount_cli.simulate.design import Design

POSITIONS = 2000
CHROMOSOMES = 20
GENE_SPACING = 2 * POSITIONS
FRAGMENT_LENGTH = 200
TELOMERE = 1_000_000


def contigs(design: Design) -> dict[str, int]:
    """Names and lengths."""
    count = min(CHROMOSOMES, design.genes)
    length = TELOMERE + GENE_SPACING * (design.genes // count + 1)
    return {f"chr{number + 1}": length for number in range(count)}


def placed(umis: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Add the number of the `contig`, and the 5' ends of both mates on it as `position` and `position2`."""
    slot, contig = np.divmod(umis["gene"].cat.codes.to_numpy(int), len(contigs(design)))
    start, minus = TELOMERE + slot * GENE_SPACING + umis["position"], umis["minus"].to_numpy() == 1
    return umis.assign(
        contig=contig, position=start + FRAGMENT_LENGTH * minus, position2=start + FRAGMENT_LENGTH * ~minus
    )
