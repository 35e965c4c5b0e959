"""A simulated library's reads, one by one, with names and places."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trumicount_cli.simulate.design import Stream
from trumicount_cli.simulate.flow_cell import read_names
from trumicount_cli.simulate.genome import contigs
from trumicount_cli.simulate.labels import labelled_reads, spell_umis
from trumicount_cli.simulate.library import Library
from trumicount_cli.tables import number_rows


def reads_by_contig(library: Library) -> Iterator[pd.DataFrame]:
    """Each contig's reads, group by group, with the columns of a grouped table and `position2`."""
    design = library.design
    rng = design.random(Stream.FLOW_CELL)
    groups = reads = 0
    for contig, rows in zip(contigs(design), labelled_reads(library.umis, design), strict=True):
        if design.optical_rate:
            name = read_names(rows, rng)
        else:
            name = "read" + pd.Series(reads + np.arange(len(rows))).astype(str)
        umi = spell_umis(rows, "read_code", design)
        variant = number_rows(rows, ["group", "read_code"]).numbers
        cell = "_" + rows["cell"].astype(str) if "cell" in rows else ""
        yield pd.DataFrame(
            {
                "read_id": name + cell + "_" + umi,
                "contig": contig,
                "position": rows["position"],
                "position2": rows["position2"],
                "gene": rows["gene"],
                "umi": umi,
                "umi_count": np.bincount(variant)[variant],
                "final_umi": spell_umis(rows, "code", design),
                "final_umi_count": rows["reads"],
                "unique_id": groups + rows["group"],
            }
        ).drop(columns=[] if design.strands else ["position2"])
        groups, reads = groups + rows["group"].nunique(), reads + len(rows)
