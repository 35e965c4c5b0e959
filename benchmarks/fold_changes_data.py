"""The public data that the benchmarks of `lfc` share."""

import pandas as pd


def seqc(folder):
    """Genes by libraries, without the spike-ins, whose mixtures differ."""
    table = pd.read_csv(folder / "counts_by_library.tsv.gz", sep="\t", dtype={"EntrezID": str})
    return table[~table["IsERCC"]].set_index("EntrezID").filter(regex=r"^[A-D]_\d$")
