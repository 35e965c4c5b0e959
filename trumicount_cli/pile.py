"""Gathers a stream of tables in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from trumicount_cli.tables import concat, tally

MIN_ROWS_TO_TALLY = 1 << 19


class Pile:
    """Tallies what it is given whenever that has doubled, so that it costs linear time in all."""

    def __init__(self, keys: Sequence[str] = (), sums: Sequence[str] = ()) -> None:
        self._keys, self._sums = keys, sums
        self._tables: list[pd.DataFrame] = []
        self._rows, self._limit = 0, MIN_ROWS_TO_TALLY

    def __bool__(self) -> bool:
        return self._rows > 0

    def add(self, table: pd.DataFrame) -> None:
        if len(table):
            self._tables.append(table)
            self._rows += len(table)
        if self._keys and self._rows > self._limit:
            tallied = self.take()
            self._tables, self._rows = [tallied], len(tallied)
            self._limit = max(MIN_ROWS_TO_TALLY, 2 * len(tallied))

    def take(self) -> pd.DataFrame:
        """Empty the pile. Without keys, its rows stay as they came."""
        tables, self._tables, self._rows, self._limit = self._tables, [], 0, MIN_ROWS_TO_TALLY
        return tally(concat(tables), self._keys, self._sums) if self._keys else concat(tables)


def whole_runs(tables: Iterable[pd.DataFrame], column: str | None, pile: Pile) -> Iterator[pd.DataFrame]:
    """Cut the stream anew, so that no run of equal values in `column` is split. None makes it one run."""
    current = None
    for table in filter(len, tables):
        if column:
            last = table[column].iloc[-1]
            others = np.flatnonzero(table[column] != last)
            cut = int(others[-1]) + 1 if len(others) else 0
            pile.add(table.iloc[:cut])
            if pile and (cut or last != current):
                yield pile.take()
            table, current = table.iloc[cut:], last
        pile.add(table)
    if pile:
        yield pile.take()
