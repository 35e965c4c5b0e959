"""One library's files to its read-count table."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from trumicount_cli.counting import from_grouped, from_tables
from trumicount_cli.counting.options import CountOptions, Ledger
from trumicount_cli.counting.steps import count_reads, drop
from trumicount_cli.errors import DataError, OptionError
from trumicount_cli.formats.grouped import is_grouped
from trumicount_cli.formats.molecule_info import read_molecule_info
from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.source import Kind, PathLike, Source, open_source
from trumicount_cli.tables import HIDDEN, KEYS, Strands, keys_of, sort_rows, tally
from trumicount_cli.umis.collisions import hidden_molecules, stand_out
from trumicount_cli.umis.pile import Pile
from trumicount_cli.umis.strands import count_pairs, mirror_pairs

log = logging.getLogger(__name__)

MAX_SINGLETONS = 0.99
MAX_HEADER_BYTES = 1024


@dataclass(frozen=True)
class Counted:
    table: pd.DataFrame
    summary: dict[str, Any]


def count_umis(inputs: Sequence[PathLike], options: CountOptions | None = None) -> Counted:
    """Count the reads of each UMI in the parts of one library."""
    options, ledger = options or CountOptions(), Ledger()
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
        pile = Pile([], [])
        for molecules in from_tables.molecules(table, options, ledger):
            pile.add(_tallied(molecules, source, options, ledger))
        if not pile:
            raise source.error("every row has zero reads or zero UMIs; check the step that wrote it")
        return pile.take()


def _summed(inputs: Sequence[PathLike], options: CountOptions, ledger: Ledger) -> pd.DataFrame:
    """The sorted read-count table of all inputs, with the column of hidden molecules."""
    pile, columns = None, [*_header(options.group_per or ["gene"], options.strands), HIDDEN]
    for path in inputs:
        with open_source(path) as source:
            if len(inputs) > 1 and _is_empty_part(source):
                continue
            for molecules in _molecules(source, options, ledger):
                table = _tallied(molecules, source, options, ledger)
                if pile is None:
                    columns = list(table.columns)
                    pile = Pile(columns[:-2], columns[-2:])
                if list(table.columns) != columns:
                    raise source.error(
                        "its strand mode or keys differ from the other parts'; count them alike"
                    )
                pile.add(table)
    return sort_rows(pile.take(), columns[:-2]) if pile else pd.DataFrame(columns=columns, dtype=int)


def _is_empty_part(source: Source) -> bool:
    """Whether this is what `--part` writes where it finds no UMI: a header alone."""
    if source.kind is not Kind.TEXT or len(source.start) > MAX_HEADER_BYTES:
        return False
    text = next(Source(source.name, BytesIO(source.start), None).blocks(MAX_HEADER_BYTES), b"")
    headers = [_header(keys, strands) for keys in (KEYS, ["cell"], ["gene"]) for strands in Strands]
    return text.decode(errors="replace").split() in headers


def _header(keys: Sequence[str], strands: Strands) -> list[str]:
    return [*keys_of(keys), *strands.value, "umis"]


def _molecules(source: Source, options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    can_be_cut = source.kind is Kind.ALIGNMENTS and source.path
    if options.part[0] > 1 and not can_be_cut:
        return iter(())
    if source.kind is Kind.ALIGNMENTS:
        from trumicount_cli.counting import from_alignments  # Tables need no pysam.

        return from_alignments.molecules(source, options, ledger)
    if options.mapping_quality:
        raise source.error("a table has no mapping qualities; give the BAM, or drop --mapping-quality")
    if options.gene_tag or options.cell_tag or options.umi_tag:
        log.warning("%s: a table has no tags, so the options that name them have no effect", source.name)
    if source.kind is Kind.HDF5:
        return _cellranger_molecules(source, options, ledger)
    table = Delimited(source)
    read = from_grouped.molecules if is_grouped(table) else from_tables.molecules
    return read(table, options, ledger)


def _cellranger_molecules(source: Source, options: CountOptions, ledger: Ledger) -> Iterator[pd.DataFrame]:
    log.info(
        "%s: Cell Ranger molecules, gene expression of the %s cells",
        source.name,
        "listed" if options.cells else "called",
    )
    if options.pairs_strands or options.merge_umis == "directional":
        raise source.error("Cell Ranger's molecules have no strands and are merged already; drop that option")
    for table in read_molecule_info(source):
        ledger.records += (reads := count_reads(table))
        options.progress(reads)
        table = drop(table, ~table["expression"].to_numpy(), "not gene expression", ledger)
        yield (
            table if options.cells else drop(table, ~table["called"].to_numpy(), "not a called cell", ledger)
        )


def _tallied(molecules: pd.DataFrame, source: Source, options: CountOptions, ledger: Ledger) -> pd.DataFrame:
    """Molecules to rows of the result: the keys, the count columns, `umis` and the hidden ones."""
    keys = keys_of(options.group_per or molecules)
    for key in {*keys, *["cell"] * options.needs_cells} - set(molecules.columns):
        raise source.error(f"it has no {key} column; count the reads again with --group-per cell,gene")
    if options.cells is not None:
        molecules = drop(
            molecules, ~molecules["cell"].isin(options.cells).to_numpy(), "cell not listed", ledger
        )

    try:
        if options.pairs_strands and Strands.of(molecules) is Strands.NONE:
            before = count_reads(molecules)
            strands = molecules if "pair" in molecules else mirror_pairs(molecules, options.umipair_sep)
            molecules = count_pairs(strands, options.strands)
            ledger.dropped["no partner strand"] += before - count_reads(molecules)
        elif {"umi", "reads"} <= set(molecules.columns) and "position2" not in molecules:
            molecules = molecules.assign(**{HIDDEN: hidden_molecules(molecules)})
    except DataError as error:
        raise source.error(str(error)) from error

    keys += Strands.of(molecules).value
    table = molecules[keys].astype(dict.fromkeys(keys_of(keys), "category"))
    table = table.assign(**{"umis": molecules.get("umis", 1), HIDDEN: molecules.get(HIDDEN, 0.0)})
    return tally(table, keys, ["umis", HIDDEN]) if "umis" not in molecules or "umi" in molecules else table
