import pandas as pd
import pytest

from trumicount_cli.molecules.record import Molecules
from trumicount_cli.molecules.strands import count_pairs, mirror_pairs
from trumicount_cli.tables import Strands


def pairs(*strands, separator="-"):
    table = pd.DataFrame(strands, columns=["gene", "start", "end", "umi", "reads"])
    found = Molecules(
        keys=table[["gene"]],
        umis=table["umi"],
        **{name: table[name].to_numpy() for name in ("start", "end", "reads")},
    )
    return count_pairs(mirror_pairs(found, separator), Strands.COMBINE).to_numpy().tolist()


def test_the_plus_strand_is_the_one_that_starts_first():
    assert pairs(("A", 90, 10, "CC-AA", 4), ("A", 10, 90, "AA-CC", 7)) == [["A", 7, 4]]


def test_halves_without_a_separator():
    assert pairs(("A", 10, 90, "AACC", 7), ("A", 90, 10, "CCAA", 4), separator="") == [["A", 7, 4]]


@pytest.mark.parametrize(
    "other",
    [
        ("B", 90, 10, "CC-AA", 4),
        ("A", 91, 10, "CC-AA", 4),
        ("A", 90, 10, "AA-CC", 4),
        ("A", 10, 90, "CC-AA", 4),
    ],
)
def test_partners_mirror_each_other_in_everything(other):
    assert pairs(("A", 10, 90, "AA-CC", 7), other) == []


def test_a_strand_is_not_its_own_partner():
    assert pairs(("A", 10, 10, "AA-AA", 7)) == []
