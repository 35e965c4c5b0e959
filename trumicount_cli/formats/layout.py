"""Finds the separator and the header of a table, however it was saved."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from trumicount_cli.formats.source import Source

SEPARATORS = "\t;,| "
SAMPLE_LINES = 400
SAMPLE_BYTES = 1 << 20
NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")
# What stands in for a number marks a row as data too; as a header, the row would vanish unreported.
NON_NUMBER = re.compile(r"n/?a|nan|[-+]?inf(inity)?|#[A-Z/0]+[!?]?|\d{1,3}(\s\d{3})+", re.IGNORECASE)
# A row with one of these words in it is the header, whatever else it holds.
HEADER_WORDS = frozenset(
    ["gene", "geneid", "gene_id", "feature", "name", "cell", "barcode", "sample", "reads", "count", "read_id"]
)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    header: list[str] | None
    """As typed. The row names that R writes without a heading get an empty one."""
    first_row: list[str]
    lines_above: int
    bytes_above: int
    """What precedes the first row of data."""


def find_layout(source: Source, block: bytes) -> Layout:
    """Work out the layout from the first block of a table."""
    if b"\0" in block[:1024]:
        raise source.error("this is not UTF-8 text; save it as tab-separated text in UTF-8")
    end = block.find(b"\n", SAMPLE_BYTES)
    lines = block[: end + 1 or None].splitlines(keepends=True)[:SAMPLE_LINES]
    texts = [line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in lines]
    if not any(text.strip(SEPARATORS) and not text.startswith("#") for text in texts):
        raise source.error("the file is empty; check the step that wrote it")

    separator = max(SEPARATORS, key=lambda candidate: _regularity(texts, candidate))
    width = _width(texts, separator)[0]
    rows = {n: row for n, text in enumerate(texts) if any(row := _split(text, separator))}
    rows = {n: row for n, row in rows.items() if _filled(row) > 1 or (width == 1 and row[0][0] != "#")}
    header_at = _header_line(rows, width)
    header = None
    if header_at is not None:
        header = [rows[header_at][0].lstrip("# "), *rows[header_at][1:]]
        # Unless its first word is the gene's heading, a short header is R's.
        header = [""] * (len(header) == width - 1) + header
    data = [n for n, row in rows.items() if (header_at is None or n > header_at) and not _is_log(row, width)]
    if not data:
        raise source.error("the table has a header but no rows; check the step that wrote it")
    above = data[0] if header_at is None else header_at + 1
    width = len(header) if header else width
    return Layout(separator, width, header, rows[data[0]], above, sum(map(len, lines[:above])))


def _header_line(rows: dict[int, list[str]], width: int) -> int | None:
    previous = None
    for number, row in rows.items():
        if row[0].startswith("# ") or len(row) < width - 1:
            continue
        if len(row) <= width + 1 and HEADER_WORDS & {field.lower().lstrip("#") for field in row}:
            return number
        if (
            len(row) == width
            and row[0]
            and any(NUMBER.fullmatch(f) or NON_NUMBER.fullmatch(f) for f in row[1:])
        ):
            return previous
        if not row[0].startswith("#"):
            previous = number
    return None if width == 1 else next(iter(rows), None)


def _regularity(texts: list[str], separator: str) -> float:
    """How evenly a separator cuts the lines into fields, in steps so that order breaks ties."""
    width, share = _width(texts, separator)
    if width == 1:
        return 0
    return (1 + (share > 0.5) + (share > 0.9 and separator != "\t")) + 2 * (separator == "\t")


def _width(texts: list[str], separator: str) -> tuple[int, float]:
    """The commonest number of fields, and the share of lines that have it."""
    lines = [text for text in texts if text.strip(SEPARATORS) and not text.startswith("#")]
    # The end of the sample is furthest from any title.
    widths = Counter(len(_split(text, separator)) for text in lines[: -50 - 1 : -1])
    width, count = widths.most_common(1)[0]
    return width, count / widths.total()


def _split(text: str, separator: str) -> list[str]:
    try:
        return [field.strip() for field in next(csv.reader([text], delimiter=separator), [])]
    except csv.Error:  # A field too long for the csv module, such as featureCounts' exon lists.
        return text.split(separator)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_log(row: list[str], width: int) -> bool:
    return row[0].startswith("#") and len(row) != width
