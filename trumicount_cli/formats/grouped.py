"""The table of `umi_tools group --group-out`: a row per read, a group's rows together.

Only a group's first row is parsed. For the others it is enough to find the tabs and to see that the
group goes on, which is why this is quicker than a general reader.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trumicount_cli.formats.read_names import NameStyle
from trumicount_cli.formats.spans import Bytes
from trumicount_cli.readers.delimited import TOTAL_NAMES, Delimited
from trumicount_cli.tables import MAX_READS_PER_UMI, Ints, Mask

REQUIRED = ("read_id", "contig", "position", "gene", "final_umi", "final_umi_count", "unique_id")
GROUPS_PER_CHUNK = 100_000
NEWLINE = 10
TOTALS_ROW = re.compile(rf'(?i)(?<=[\r\n])"?({"|".join(TOTAL_NAMES)})"?\t[^\r\n]*\s*\Z'.encode())
TOTALS_BYTES = 1000
WRONG_WIDTH = "wrong number of fields; the file may be cut short"
SPANS_CELLS = "a UMI group holds reads of several cells; run `umi_tools group` again with --per-cell"


def is_grouped(table: Delimited) -> bool:
    return "final_umi_count" in table.layout.headings or "unique_id" in table.layout.headings


class GroupedTable:
    def __init__(self, table: Delimited, *, umi_separator: str) -> None:
        self._table, self._error = table, table.source.error
        if missing := [name for name in REQUIRED if table.layout.find(name) is None]:
            raise self._error(f"no '{missing[0]}' column; give the table as `umi_tools group` wrote it")
        if table.layout.separator != "\t":
            raise self._error("not tab-separated; give the table as `umi_tools group` wrote it")
        if len(table.layout.first_row) < table.layout.width:
            raise self._error(WRONG_WIDTH, table.layout.lines_above + 1)
        self._at = {name: at for at, name in enumerate(table.layout.headings)}
        self._names = NameStyle.detect([table.layout.first_row[self._at["read_id"]]], umi_separator)
        self._cell_column = "cell" in self._at and table.layout.first_row[self._at["cell"]] not in ("", "NA")
        self.has_cells = self._cell_column or self._names.has_cell
        self.has_mates = "position2" in self._at
        self.begins_with_gene = table.layout.first_row[self._at["gene"]] != "NA"
        # The group that the last block left unfinished: its identity, its cell, and the rows to come.
        self._open: tuple[Any, Any, int] = (None, None, 0)

    def molecules(self, *, check_cells: bool, places: Sequence[str]) -> Iterator[pd.DataFrame]:
        """A row per group: `gene umi reads`, `cell` if known, and the `places` that are asked for."""
        parts: list[Any] = []
        line, groups = self._table.layout.lines_above + 1, 0
        header = "\t".join(self._table.layout.header or [])
        for block in self._table.blocks:
            totals = TOTALS_ROW.search(block, max(len(block) - TOTALS_BYTES, 0))
            rows = _Rows(block[: totals.start()] if totals else block, self._table.layout.width, header, line)
            if rows.broken_line:
                raise self._error(WRONG_WIDTH, rows.broken_line)
            line = rows.next_line
            if len(rows.lines):
                parts.append(self._groups(rows, check_cells, places))
                groups += parts[-1].num_rows
            if groups >= GROUPS_PER_CHUNK:
                yield pa.concat_tables(parts).combine_chunks().to_pandas(use_threads=False)
                parts, groups = [], 0
        if self._open[2]:
            raise self._error(
                "the last group is short of reads, so the file is cut short; make it again", line - 1
            )
        if groups:
            yield pa.concat_tables(parts).combine_chunks().to_pandas(use_threads=False)

    def _groups(self, rows: "_Rows", check_cells: bool, places: Sequence[str]) -> Any:
        identity = rows.fingerprint(self._at["unique_id"])
        open_identity, open_cell, owed = self._open
        begins = np.empty(len(rows.lines), bool)
        begins[0] = not owed or identity[0] != open_identity
        begins[1:] = identity[1:] != identity[:-1]
        if owed < len(begins):
            begins[owed] = True
        first, reads, still_owed = self._delimit(rows, begins, owed)

        columns = {"gene": self._text(rows, "gene", first), "umi": self._text(rows, "final_umi", first)}
        columns["reads"] = reads
        for name in places:
            columns[name] = (self._text if name == "contig" else self._integers)(rows, name, first)
        if check_cells:
            cells = self._cells(rows, np.arange(len(begins)))
            changes = np.asarray(pc.not_equal(cells[1:], cells[:-1]))
            if (spans := np.append(cells[0] != open_cell, changes) & ~begins).any():
                raise self._error(SPANS_CELLS, int(rows.lines[spans.argmax()]))
            columns["cell"], open_cell = cells.take(first), cells[-1]
        elif self.has_cells:
            columns["cell"] = self._cells(rows, first)
        self._open = (identity[-1], open_cell, still_owed)
        return pa.table(columns)

    def _delimit(self, rows: "_Rows", begins: Mask, owed: int) -> tuple[Ints, Ints, int]:
        """Each group's first row and its reads, and the rows of the last that are still to come."""
        for thorough in (False, True):
            if thorough:
                # Ids restart in each run, so neighbours may share one. Comparing more is slow.
                for heading in ("contig", "gene", "final_umi"):
                    text = rows.field(self._at[heading], np.arange(len(begins)))
                    begins[1:] |= np.asarray(pc.not_equal(text[1:], text[:-1]))
            first = np.flatnonzero(begins)
            reads = self._integers(rows, "final_umi_count", first)
            # Each group must begin where the one before it is due to end.
            due = np.concatenate([[owed], first + reads])
            if not (wrong := np.append(first != due[:-1], due[-1] < len(begins))).any():
                return first, reads, int(due[-1]) - len(begins)
        raise self._error(
            "a group's rows do not number its final_umi_count; the table was sorted, filtered or cut. "
            "Give it as `umi_tools group` wrote it",
            int(rows.lines[np.append(first, len(begins) - 1)[wrong.argmax()]]),
        )

    def _cells(self, rows: "_Rows", chosen: Ints) -> Any:
        if self._cell_column:
            return self._text(rows, "cell", chosen)
        return self._names.extract(self._text(rows, "read_id", chosen), "cell")

    def _text(self, rows: "_Rows", heading: str, chosen: Ints) -> Any:
        try:
            return rows.field(self._at[heading], chosen).cast(pa.string())
        except pa.ArrowInvalid as error:
            raise self._error(f"'{heading}' is not UTF-8 text; save the table as UTF-8") from error

    def _integers(self, rows: "_Rows", heading: str, chosen: Ints) -> Ints:
        text = rows.field(self._at[heading], chosen)
        try:
            values = text.cast(pa.int64()).to_numpy()
            bad = np.zeros(len(values), bool)
        except pa.ArrowInvalid:  # pandas may write 5.0, and R 1e+05.
            numeric = pc.match_substring_regex(text, r"^-?\d{1,12}(\.0|(\.\d+)?[eE]\+?0?\d)?$")
            values = pc.if_else(numeric, text, b"0.5").cast(pa.float64()).to_numpy()
            bad = (values % 1 != 0) | (abs(values) > 2**53)
        if heading == "final_umi_count":
            bad |= (values < 1) | (values > MAX_READS_PER_UMI)
        if bad.any():
            line = int(rows.lines[chosen[bad.argmax()]])
            raise self._error(f"'{heading}' is not a valid whole number; make the table again", line)
        return np.asarray(values, np.int64)


class _Rows:
    """Where the fields of a block's data rows are. Log lines, blank lines and headers are passed over."""

    PADDING = b"\n" * 8  # Lets a fingerprint reach back from the first field.

    def __init__(self, block: bytes, width: int, header: str, line: int) -> None:
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b'"' in block:  # R and spreadsheets quote what they save again.
            block = block.replace(b'"', b"")
        self._data = b"".join([self.PADDING, block, b"" if block.endswith(b"\n") or not block else b"\n"])
        text = np.frombuffer(self._data, np.uint8)
        marks = np.flatnonzero(text <= NEWLINE)[len(self.PADDING) - 1 :]
        self._marks, self._bytes = marks, Bytes(self._data)
        self._words = self._bytes.view("<u8")

        line_ends = marks[::width]
        count = (len(marks) - 1) // width
        if (text[line_ends] == NEWLINE).all() and np.count_nonzero(text == NEWLINE) == count + len(
            self.PADDING
        ):
            before, fields = np.arange(0, count * width, width), np.full(count, width)
        else:
            ends = np.flatnonzero(text[marks] == NEWLINE)
            before, fields = ends[:-1], np.diff(ends)
            line_ends = marks[ends]
        starts, stops = line_ends[:-1] + 1, line_ends[1:]
        is_data = fields == width
        self.broken_line = 0
        heading = header.encode()
        for at in np.flatnonzero(~is_data | (stops - starts < width) | self._matches(starts, stops, heading)):
            content = self._data[starts[at] : stops[at]]
            is_data[at] = False
            if content.strip() and content != heading and not content.startswith(b"#"):
                self.broken_line = line + int(at)
                break
        self._before, self.lines = before, np.arange(line, line + len(before))
        if not is_data.all():
            self._before, self.lines = before[is_data], self.lines[is_data]
        self.next_line = line + len(is_data)

    def _matches(self, starts: Ints, stops: Ints, heading: bytes) -> Any:
        """Lines as long as the header that also end as it does."""
        found = stops - starts == len(heading)
        found[found] = self._words[stops[found] - 8] == np.frombuffer(heading[-8:], "<u8")[0]
        return found

    def _span(self, column: int, chosen: Ints | slice) -> Sequence[Ints]:
        before = self._before[chosen] + column
        return self._marks.take(before) + 1, self._marks[1:].take(before)

    def fingerprint(self, column: int) -> Ints:
        """The last eight bytes of each row's field, as a number."""
        starts, stops = self._span(column, slice(None))
        foreign_bits = 8 * np.maximum(8 - (stops - starts), 0)
        return np.asarray(self._words[stops - 8] >> foreign_bits.view(np.uint64))

    def field(self, column: int, chosen: Ints) -> Any:
        """One field of the chosen rows, as an Arrow array."""
        return self._bytes.spans(*self._span(column, chosen))
