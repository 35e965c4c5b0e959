"""The one real library whose truth is known: each spike molecule carries 18 random bases of its own."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pysam

SPIKES = "bams/zumis/smartseq3_spike.bam"
COUNTINGS = {"UB": {}, "UX": {"umi_tag": "UX"}, "UX, unmerged": {"umi_tag": "UX", "merge_umis": "none"}}


def true_reads(path):
    """Of each molecule that was seen: its own bases, joined within two substitutions of commoner ones."""
    with pysam.AlignmentFile(path) as bam:
        sequences = [read.query_sequence for read in bam if read.has_tag("UX") and read.get_tag("UX")]
    matches = (re.search("GGAACAGGTAGG([ACGTN]{18})CTCGGAGG", sequence) for sequence in sequences)
    labels, reads = zip(*Counter(match[1] for match in matches if match).most_common(), strict=True)
    bases, molecule = np.array([list(label.encode()) for label in labels]), np.arange(len(labels))
    for number, label in enumerate(bases):
        molecule[number] = molecule[np.argmax((bases[: number + 1] != label).sum(axis=1) <= 2)]
    return pd.Series(reads).groupby(molecule).sum().to_numpy()
