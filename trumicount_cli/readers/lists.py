"""Lists of cell barcodes or genes: the column with such a heading, or else the first."""

import re

from trumicount_cli.guessing.headers import HEADER_WORDS
from trumicount_cli.source import Kind, PathLike, open_source

NAME_HEADINGS = ("barcode", "barcodes", "cell_barcode", "cell", "gene", "geneid", "gene_id")
TOP_LINES = 10


def read_list(path: PathLike) -> frozenset[str]:
    """A title or a heading may stay in the result, where it matches nothing."""
    with open_source(path) as source:
        if source.kind is not Kind.TEXT:
            raise source.error(f"this is {source.kind.value}; give a list with one name on each line")
        text = b"".join(source.blocks(1 << 22))
        if b"\0" in text[:1024]:
            raise source.error("this is not UTF-8 text; save it as text in UTF-8")
        lines = text.decode("utf-8-sig", "replace").splitlines()
        at = _column(list(map(_fields, lines[:TOP_LINES])))
        listed = (name for line in lines for name in _fields(line)[at : at + 1])
        names = frozenset(name for name in listed if name and name.lower() not in HEADER_WORDS)
        if not names:
            raise source.error("the list is empty; give one name on each line")
        return names


def _fields(line: str) -> list[str]:
    return [field.strip(' "') for field in re.split("[\t,;]", line)]


def _column(top: list[list[str]]) -> int:
    if top and top[0] == ["", "x"]:  # How R's write.csv heads a vector.
        return 1
    for row in top:
        # In an annotation, 'gene' is a type of feature and fills its column.
        for at, field in enumerate(row):
            if field.lower() in NAME_HEADINGS and sum(field in other for other in top) == 1:
                return at + (len(top[-1]) == len(row) + 1)  # R gives its row names no heading.
    return 0
