"""No row of data may vanish as a title or a header."""

import pytest

from trumicount_cli.errors import DataError
from trumicount_cli.readers.count_tables import read_counts

BODY = "x\t7\ny\t20\n"
NUMBERED = "".join(f"gene{n}\t{n}\n" for n in range(2, 20))


def counts(tmp_path, text, **options):
    (tmp_path / "table").write_bytes(text.encode())
    table = read_counts(tmp_path / "table", **options)
    return dict(zip(table["gene"], table["count"], strict=True))


@pytest.mark.parametrize("header", ["", "gene\tcount\n", "ID\tLiver\n", "A title\nSymbol\tLiver\n"])
@pytest.mark.parametrize("body", [BODY, NUMBERED], ids=["symbols", "numbered"])
@pytest.mark.parametrize(
    "row",
    [
        "gene1\tabout 12",
        "gene1\tmany",
        "gene1\t<5",
        "gene1\t",
        "gene1\t12\t",
        "gene1\t?\ngene0\t?",
        '"gene\n1"\t12',
        'gene1\t"1\n2"',
    ],
)
def test_a_damaged_first_row_is_named(tmp_path, header, row, body):
    line = header.count("\n") + 1
    with pytest.raises(DataError, match=f"line {line}: "):
        counts(tmp_path, f"{header}{row}\n{body * 2}")


@pytest.mark.parametrize(
    "text",
    [
        "gene1\n" + NUMBERED,
        "w\tabout 12\tabout 5\nx\t1\t2\n",
        "w\t12\nx\t1\t2\ny\t1\t2\n",
        "w\tabout 12\t5\nx\t1\t2\ny\t1\t2\n",
        "w\tpredicted gene\t\nx\tpredicted gene\t2\n",
    ],
)
def test_damage_in_tables_of_other_widths(tmp_path, text):
    with pytest.raises(DataError, match="line 1: "):
        counts(tmp_path, text, column="2")


def test_one_word_among_the_counts_does_not_hide_a_sample(tmp_path):
    with pytest.raises(DataError, match=r"2 columns may hold counts \(s, t\)"):
        counts(tmp_path, "gene\ts\tt\nw\tabout 12\t5\nx\t1\t2\ny\t1\t2\n")


@pytest.mark.parametrize("header", ["", "id,note,s\n", 'id,"a\r\nnote",s\n'])
def test_a_quoted_line_break_in_the_first_row(tmp_path, header):
    assert counts(tmp_path, header + 'x,"two\nlines",7\ny,one,20\n') == {"x": 7, "y": 20}


@pytest.mark.parametrize(
    "top",
    [
        "Transcript\tLiver\n",
        "Ensembl ID\tday 12\n",
        "OTU\ta.bam\n",
        "\tLiver\n",
        "#id\tLiver\n",
        "Liver\n",
        "Counts of May\t\n\t\n",
        "Liver\t\nMade by\tus\nID\tLiver\n",
    ],
)
def test_headers_and_titles_are_still_passed_over(tmp_path, top):
    assert counts(tmp_path, top + BODY) == {"x": 7, "y": 20}


def test_any_heading_will_do_above_numbered_genes(tmp_path):
    assert counts(tmp_path, "Merkmal\tLeber\n" + NUMBERED) == counts(tmp_path, NUMBERED)
