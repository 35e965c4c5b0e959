import pytest

from trumicount_cli.errors import DataError
from trumicount_cli.readers.lists import read_list


@pytest.mark.parametrize(
    "text",
    [
        "AC-1\nGT-1",
        "\ufeffAC-1\r\n\r\n GT-1 \r\n",
        '"barcode","n"\n"AC-1",4\n"GT-1",5\n',
        "AC-1\tx\nGT-1\ty\n",
        "cluster,Barcode\n1,AC-1\n2,GT-1\n",
        "n\tcell\n1\t4\tAC-1\n2\t5\tGT-1\n",
        "AC-1\tcell\nGT-1\tcell\n",
    ],
)
def test_forms_of_one_list(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert read_list(tmp_path / "list") == {"AC-1", "GT-1"}


def test_a_vector_from_r(tmp_path):
    (tmp_path / "list").write_text('"","x"\n"1","AC-1"\n"2","GT-1"\n')
    assert read_list(tmp_path / "list") >= {"AC-1", "GT-1"}


def test_an_empty_list(tmp_path):
    (tmp_path / "list").write_text("barcode\n")
    with pytest.raises(DataError, match="the list is empty"):
        read_list(tmp_path / "list")
