"""Tells the header and the titles of a table from its first row of data.

A row that is taken for either is never read, so that takes evidence. Without any, the user is asked.
"""

import re

from trumicount_cli.source import Source

Row = list[str]

NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")
# What stands in for a number marks a row as data too.
NON_NUMBER = re.compile(r"n/?a|nan|[-+]?inf(inity)?|#[A-Z/0]+[!?]?|\d{1,3}(\s\d{3})+", re.IGNORECASE)
# A row with one of these words in it is the header, whatever else it holds.
HEADER_WORDS = frozenset(
    ["gene", "geneid", "gene_id", "feature", "name", "cell", "barcode", "sample", "reads", "count", "read_id"]
)
USUAL_HEADING = re.compile(
    r"(.*[\W_])?(gene|feature|transcript|isoform|locus|orf|mirna|row|ensembl|entrez|symbol|name|id|count)"
    r"[\W_]?(id|name|symbol|tag)?s?|(sample|rep|replicate|column|unnamed|v)[\W_]*\d+|sample.*|.*\.[bs]am",
    re.IGNORECASE,
)


def find_header(source: Source, rows: dict[int, Row], width: int) -> tuple[int | None, int | None]:
    """The lines of the header and of the first row of data, from 0. Either may be missing."""
    above: list[int] = []
    for line, row in rows.items():
        if row[0].startswith("# "):
            continue
        fits = abs(len(row) - width) <= 1 and (_filled(row) > 1 or width == 1)
        if fits and HEADER_WORDS & {field.lower().lstrip("#") for field in row}:
            return line, _after(line, rows, width)
        if len(row) == width and row[0] and any(map(_is_number, row[1:])):
            break
        above.append(line)
    else:
        # Reading such a table will name what is wrong with it.
        header = next((line for line in above if _filled(rows[line]) > 1), None)
        return header, _after(-1 if header is None else header, rows, width)

    data = [row for at, row in rows.items() if at >= line and len(row) == width]
    for at in reversed(above):
        if _is_header(rows[at], data):
            return at, _after(at, rows, width)
    for at in above:
        if not _is_title(rows[at], data):
            raise source.error(
                f"{rows[at][0][:40]!r} has no plain count, and may be a gene, a heading or a title; "
                "give its count, head the first column 'gene', or remove the line",
                at + 1,
            )
    return None, line


def _is_header(row: Row, data: list[Row]) -> bool:
    width = len(data[0])
    if _filled(row) < 1 + bool(row[0]) or abs(len(row) - width) > 1:
        return False
    if not row[0]:
        return True
    # An annotation such as 'predicted gene' is no heading: the column has more of its kind.
    for at, field in enumerate(row[:width]):
        if USUAL_HEADING.fullmatch(field) and not any(USUAL_HEADING.fullmatch(other[at]) for other in data):
            return True
    shapes = _name_shapes(data)
    if len(row) == width - 1 and all(map(_is_number, row)):
        return not _is_number(data[0][0])
    if _shape(row[0]) in shapes or any(map(_is_number, row[1:])):
        return False
    if len(row) == width - 1:  # R gives the row names no heading.
        return True
    labels = [field for field, below in zip(row[1:], data[0][1:], strict=False) if _is_number(below)]
    names_samples = len(set(labels)) == len(labels) > 1 and all(
        re.fullmatch(r"[^\W\d]\S*", f) for f in labels
    )
    return names_samples or shapes == {"0"} or (len(shapes) == 1 and len(data) > 10)


def _is_title(row: Row, data: list[Row]) -> bool:
    if row[0].startswith("#"):
        return True
    if _filled(row) > 1 or _shape(row[0]) in _name_shapes(data):
        return False
    # A lone word without a separator is also how R heads a single column.
    return len(row) == 1 or (" " in row[0] and not any(" " in other[0] for other in data))


def _after(line: int, rows: dict[int, Row], width: int) -> int | None:
    """The next row that is neither a log line nor a padded comment."""
    later = ((at, row) for at, row in rows.items() if at > line)
    return next((at for at, row in later if row[0][:1] != "#" or (len(row) == width and any(row[1:]))), None)


def _name_shapes(data: list[Row]) -> set[str]:
    return {_shape(row[0]) for row in data if not row[0].startswith("__")}


def _shape(name: str) -> str:
    """What numbered identifiers have in common."""
    return re.sub(r"\d+", "0", name)


def _is_number(field: str) -> bool:
    return bool(NUMBER.fullmatch(field) or NON_NUMBER.fullmatch(field))


def _filled(row: Row) -> int:
    return sum(map(bool, row))
