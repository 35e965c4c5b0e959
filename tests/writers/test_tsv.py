import io

import numpy as np
import pandas as pd

from trumicount_cli.writers.tsv import write_tsv


def test_names_and_numbers():
    genes = pd.Categorical(["001", "5'", '"q'])
    stream = io.BytesIO()
    write_tsv(pd.DataFrame({"gene": genes, "n": [1, 2, 10**12], "x": [1 / 3, np.nan, -0.0]}), stream)
    assert stream.getvalue() == b'gene\tn\tx\n001\t1\t0.33333334\n5\'\t2\tNA\n"""q"\t1000000000000\t0\n'
