from itertools import product

import numpy as np
import pyarrow as pa

from trumicount_cli.alignments.hashing import hash_rows


def test_a_hash_does_not_depend_on_the_other_rows():
    texts = ["", "A", "ACGTACGT", "ACGTACGTA", "G1,G2" * 20, ""]
    alone = [hash_rows([pa.array([text])])[0] for text in texts]
    assert hash_rows([pa.array(texts)]).tolist() == alone


def test_similar_rows_differ():
    umis = [
        "AAAAAA" + "".join(bases[:2]) + "AAAAAA" + "".join(bases[2:]) for bases in product("ACGT", repeat=4)
    ]
    rows = list(product(range(-2, 2), umis, umis))
    numbers, first, second = zip(*rows, strict=True)
    assert len(np.unique(hash_rows([np.array(numbers), pa.array(first), pa.array(second)]))) == len(rows)
