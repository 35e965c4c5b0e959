"""Cell barcodes and UMIs in read names: `name_CELL_UMI`, or `name:CELL_x:UMI_y` as `umis` writes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

LABELLED = {"cell": r":CELL_(?P<cell>[^:]+)", "umi": r":UMI_(?P<umi>[^:]+)"}
BARCODE = re.compile(r"[ACGTN]{3,}([-+][ACGTN]{3,})*")
# A cell may be a well's name too, but not the numbers and colons of an instrument's read name.
CELL = re.compile(r"[A-Za-z][\w+-]*")


@dataclass(frozen=True)
class NameStyle:
    separator: str
    labelled: bool
    has_umi: bool
    has_cell: bool

    @classmethod
    def detect(cls, names: Sequence[str], separator: str) -> "NameStyle":
        def most(found: list[Any]) -> bool:
            return 2 * sum(map(bool, found)) > len(found)

        if most([re.search(LABELLED["umi"], name) for name in names]):
            return cls(separator, True, True, most([re.search(LABELLED["cell"], name) for name in names]))
        fields = [name.split(separator) for name in names]
        has_umi = most([len(parts) > 1 and BARCODE.fullmatch(parts[-1]) for parts in fields])
        return cls(separator, False, has_umi, most([len(p) > 2 and CELL.fullmatch(p[-2]) for p in fields]))

    def extract(self, names: Any, what: str) -> Any:
        """The `cell` or the `umi` of each name in an Arrow array; empty where a name has none."""
        if self.labelled:
            return pc.struct_field(pc.extract_regex(names, LABELLED[what]), what).fill_null("")
        from_end = 2 if what == "cell" else 1
        parts = pc.split_pattern(names, self.separator, max_splits=from_end, reverse=True)
        ends, complete = parts.offsets[1:], pc.greater(pc.list_value_length(parts), from_end)
        return parts.values.take(pc.if_else(complete, pc.subtract(ends, from_end), None)).fill_null("")
