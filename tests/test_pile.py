import pandas as pd

from trumicount_cli.pile import Pile, whole_runs


def test_no_run_is_split():
    tables = (pd.DataFrame({"gene": list(genes)}) for genes in ["aab", "bb", "", "b", "cc", "cde"])
    runs = ["".join(table["gene"]) for table in whole_runs(tables, "gene", Pile())]
    assert runs == ["aa", "bbbb", "cccd", "e"]
