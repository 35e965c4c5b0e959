"""Molecules to rows of a read-count table."""

from collections.abc import Container

import pandas as pd

from trumicount_cli.counting import CountOptions, Ledger
from trumicount_cli.errors import DataError
from trumicount_cli.molecules.collisions import hidden_molecules
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.molecules.strands import count_pairs, mirror_pairs
from trumicount_cli.tables import HIDDEN, Mask, Strands, keys_of, reads_of, tally

SUMMED = ["umis", HIDDEN]


def read_counts(found: Molecules | pd.DataFrame, options: CountOptions, ledger: Ledger) -> pd.DataFrame:
    """The keys that were asked for, the count columns, and those in `SUMMED`.

    A source yields molecules, or the rows of a read-count table if that is what it holds.
    """
    if isinstance(found, pd.DataFrame):
        keys = _wanted_keys(found, options)
        table = found
        if unlisted := _unlisted(found, options):
            table = found[ledger.sift(reads_of(found), unlisted)]
        return table.reindex(columns=[*keys, *Strands.of(table).value, *SUMMED], fill_value=0.0)

    keys = _wanted_keys(found.keys, options)
    table = _row_per_molecule(found.without(_unlisted(found.keys, options), ledger), options, ledger)
    keys += options.strands.value
    return tally(table[[*keys, *SUMMED]], keys, SUMMED)


def _row_per_molecule(molecules: Molecules, options: CountOptions, ledger: Ledger) -> pd.DataFrame:
    if not options.pairs_strands:
        collides = molecules.may_collide and molecules.umis is not None
        hidden = hidden_molecules(molecules) if collides else 0.0
        return molecules.keys.assign(reads=molecules.reads, umis=1, **{HIDDEN: hidden})
    strands = mirror_pairs(molecules, options.umipair_sep) if molecules.duplex is None else molecules
    table = count_pairs(strands, options.strands).assign(umis=1, **{HIDDEN: 0.0})
    ledger.dropped["no partner strand"] += int(molecules.reads.sum() - reads_of(table).sum())
    return table


def _wanted_keys(columns: Container[str], options: CountOptions) -> list[str]:
    keys = keys_of(options.group_per or columns)
    for key in [*keys, *["cell"] * options.needs_cells]:
        if key not in columns:
            raise DataError(f"it has no {key} column; count the reads again with --group-per cell,gene")
    return keys


def _unlisted(keys: pd.DataFrame, options: CountOptions) -> dict[str, Mask]:
    return {} if options.cells is None else {"cell not listed": ~keys["cell"].isin(options.cells).to_numpy()}
