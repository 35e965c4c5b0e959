"""Every source keeps its molecules' UMIs, and any key sets bundles apart."""

import numpy as np
import pandas as pd
import pytest

from trumicount_cli.counting import CountOptions, Ledger
from trumicount_cli.molecules.merge import regroup
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.molecules.sources import alignments, grouped
from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.source import open_source


def listing(read, path, prepare=lambda source: source):
    with open_source(path) as source:
        found = read(prepare(source), CountOptions(), Ledger())
        table = pd.concat([some.keys.astype(str).assign(umi=some.umis, reads=some.reads) for some in found])
    return sorted(table[["cell", "gene", "umi", "reads"]].itertuples(index=False, name=None))


def test_a_table_and_its_bam_list_the_same_molecules(library):
    from_table = listing(grouped.read_molecules, library.table, Delimited)
    assert from_table == listing(alignments.read_molecules, library.bam)
    assert {len(umi) for _, _, umi, _ in from_table} == {12}


@pytest.mark.parametrize(("lanes", "reads"), [("aaa", [8]), ("aab", [6, 2]), ("aba", [7, 1])])
def test_a_further_key_keeps_umis_apart(lanes, reads):
    keys = pd.DataFrame({"gene": ["G"] * 3, "lane": list(lanes)}, dtype="category")
    molecules = Molecules(keys=keys, umis=pd.Series(["AAAA", "AAAC", "AAAA"]), reads=np.array([5, 1, 2]))
    merged = regroup(molecules)
    assert merged.reads.tolist() == reads
    assert merged.keys["lane"].tolist() == sorted(set(lanes))
