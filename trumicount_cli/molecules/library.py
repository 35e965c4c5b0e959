"""One library's files to its read-count table."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from trumicount_cli.counting import Counted, CountOptions, Ledger
from trumicount_cli.errors import DataError, OptionError
from trumicount_cli.molecules.collisions import stand_out
from trumicount_cli.molecules.record import Molecules
from trumicount_cli.molecules.sources import alignments, grouped, listed, molecule_info
from trumicount_cli.molecules.tallying import SUMMED, read_counts
from trumicount_cli.pile import Pile
from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.readers.grouped import is_grouped
from trumicount_cli.source import Kind, PathLike, Source, open_source
from trumicount_cli.tables import HIDDEN, KEYS, Strands, keys_of, sort_rows

log = logging.getLogger(__name__)

MAX_SINGLETONS = 0.99


def count_umis(inputs: Sequence[PathLike], options: CountOptions | None = None) -> Counted:
    """Count the reads of each UMI in the parts of one library."""
    options = options or CountOptions()
    ledger = Ledger(options.progress)
    if len({Path(path).resolve() for path in inputs}) < len(inputs):
        raise OptionError("an input is given twice, which would count its reads twice")
    for path in (path for path in inputs if path != "-"):
        Path(path).stat()  # A missing part should not wait for the others to be read.
    table, is_part = _summed(inputs, options, ledger), options.part[1] > 1
    umis = int(table["umis"].sum())
    if not umis and not is_part:
        names = ", ".join("standard input" if path == "-" else str(path) for path in inputs)
        raise DataError(f"{names}: no UMI is left of {ledger.describe()}; check the tags and options")

    log.info("%s UMIs from %s", f"{umis:,}", ledger.describe())
    if "reads" in table and table["umis"][table["reads"] == 1].sum() > MAX_SINGLETONS * umis:
        log.warning("nearly every UMI has one read; the input looks deduplicated or too shallow to fit")
    # A part keeps whatever it has, since only the whole library can tell whether that stands out.
    if not (table[HIDDEN].any() if is_part else stand_out(table)):
        table = table.drop(columns=HIDDEN)
    return Counted(table, ledger.summary() | {"umis": umis})


def read_library(path: PathLike) -> pd.DataFrame:
    """A table that already lists read counts or UMIs, as `fit` takes it."""
    with open_source(path) as source:
        table = Delimited(source)
        if is_grouped(table):
            raise source.error("this is a table of reads; pass it through `trumi umicount` first")
        options, ledger = CountOptions(group_per=None, merge_umis="none"), Ledger()
        pile = Pile()
        for rows in _tallied(listed.read_molecules(table, options, ledger), source, options, ledger):
            pile.add(rows)
        if not pile:
            raise source.error("every row has zero reads or zero UMIs; check the step that wrote it")
        return pile.take()


def _summed(inputs: Sequence[PathLike], options: CountOptions, ledger: Ledger) -> pd.DataFrame:
    """The sorted read-count table of all inputs, with the column of hidden molecules."""
    pile, keys = None, _keys(options.group_per or ["gene"], options.strands)
    for path in inputs:
        with open_source(path) as source:
            if len(inputs) > 1 and _is_empty_part(source):
                continue
            for table in _tallied(_molecules(source, options, ledger), source, options, ledger):
                own = [name for name in table.columns if name not in SUMMED]
                if pile is None:
                    pile, keys = Pile(own, SUMMED), own
                if own != keys:
                    raise source.error(
                        "its strand mode or keys differ from the other parts'; count them alike"
                    )
                pile.add(table)
    return sort_rows(pile.take(), keys) if pile else pd.DataFrame(columns=[*keys, *SUMMED], dtype=int)


def _is_empty_part(source: Source) -> bool:
    """Whether this is what `--part` writes where it finds no UMI: a header alone."""
    headers = [[*_keys(keys, strands), "umis"] for keys in (KEYS, ["cell"], ["gene"]) for strands in Strands]
    return source.content.decode(errors="replace").split() in headers


def _keys(names: Sequence[str], strands: Strands) -> list[str]:
    """The columns that tell the rows of a read-count table apart."""
    return [*keys_of(names), *strands.value]


def _molecules(source: Source, options: CountOptions, ledger: Ledger) -> Iterator[Molecules | pd.DataFrame]:
    can_be_cut = source.kind is Kind.ALIGNMENTS and source.path
    if options.part[0] > 1 and not can_be_cut:
        return iter(())
    if source.kind is Kind.ALIGNMENTS:
        return alignments.read_molecules(source, options, ledger)
    if options.mapping_quality:
        raise source.error("a table has no mapping qualities; give the BAM, or drop --mapping-quality")
    if options.named_tags:
        log.warning("%s: a table has no tags, so the options that name them have no effect", source.name)
    if source.kind is Kind.HDF5:
        return molecule_info.read_molecules(source, options, ledger)
    table = Delimited(source)
    if is_grouped(table):
        return grouped.read_molecules(table, options, ledger)
    return listed.read_molecules(table, options, ledger)


def _tallied(
    found: Iterator[Molecules | pd.DataFrame], source: Source, options: CountOptions, ledger: Ledger
) -> Iterator[pd.DataFrame]:
    for some in found:
        try:
            table = read_counts(some, options, ledger)
        except DataError as error:
            raise source.error(str(error)) from error
        yield table
