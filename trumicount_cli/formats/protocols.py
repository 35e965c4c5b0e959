"""Where each pipeline keeps the cell, the UMI and the gene, and how to tell which pipeline wrote a file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from pysam import AlignedSegment, AlignmentHeader

from trumicount_cli.errors import DataError
from trumicount_cli.formats.alignments import NOT_PRIMARY, last_text

DROPSEQ_FUNCTIONS = frozenset(["CODING", "UTR", "INTRONIC", "INTERGENIC", "RIBOSOMAL"])


class Evidence:
    """The header and the first records of a file."""

    def __init__(self, header: AlignmentHeader, records: Sequence[AlignedSegment]) -> None:
        self.records = records
        self.provenance = "\n".join(
            line for line in str(header).split("\n") if line[:3] in ("@PG", "@CO")
        ).lower()
        self.has = cache(self._has)

    def _has(self, tag: str) -> bool:
        """Whether the tag is there with the meaning that pipelines give it, not an aligner's."""
        bearers = [record for record in self.records if record.has_tag(tag)]
        if not bearers or tag == "MI":
            return bool(bearers)
        if tag == "XT":
            return any(last_text(record, tag) for record in bearers)
        value = bearers[0].get_tag(tag)
        if tag in ("UG", "xf"):
            return isinstance(value, int)
        return isinstance(value, str) and value not in DROPSEQ_FUNCTIONS

    def first(self, tags: Sequence[str]) -> str | None:
        return next(filter(self.has, tags), None)


@dataclass(frozen=True, kw_only=True)
class Protocol:
    name: str
    recognise: Callable[[Evidence], bool]
    cell_tags: tuple[str, ...]
    umi_tags: tuple[str, ...]
    gene_tags: tuple[str, ...]
    """Of each kind, the first tag that the file has is used."""
    fallback_gene_tag: str | None = None
    """For reads without the gene tag."""
    group_tag: str | None = None
    """Names the molecule outright, where the file has it."""
    umis_in_names: bool = False
    """The read name's UMI comes before those of `umi_tags`."""
    verdict_tag: str | None = None
    """Says whether the pipeline counted the read, in the bits of Cell Ranger's `xf`."""
    corrected: Callable[[Evidence], bool] = lambda _: True
    mapping_quality: int = 0
    counts_secondary: bool = False
    """A read's gene may be on a secondary alignment alone."""

    def cell_tag(self, seen: Evidence) -> str | None:
        # Without a whitelist STARsolo corrects no barcode, and version 2.7.7a writes another cell's to CB.
        unlisted = self.name == "starsolo" and re.search(r"--solocbwhitelist\s+none\b", seen.provenance)
        return seen.first(("CR", *self.cell_tags) if unlisted else self.cell_tags)


def _is_cellranger(seen: Evidence) -> bool:
    return seen.has("xf") or "10x_bam_to_fastq" in seen.provenance or "cellranger" in seen.provenance


def _is_starsolo(seen: Evidence) -> bool:
    """Its command line often names Cell Ranger, in a path or in `--clipAdapterType CellRanger4`."""
    return "--solo" in seen.provenance and not seen.has("xf")


def _needs_secondary(seen: Evidence) -> bool:
    return any(record.flag & NOT_PRIMARY and record.has_tag("GX") for record in seen.records)


def _has_10x_tags(seen: Evidence) -> bool:
    return seen.has("CB") and seen.has("UB")


PROTOCOLS = {
    protocol.name: protocol
    for protocol in [
        Protocol(
            name="umi-tools",
            recognise=lambda seen: seen.has("UG"),
            cell_tags=("CB", "XC"),
            umi_tags=("RX",),
            gene_tags=("XT", "XF", "GX", "GE"),
            group_tag="UG",
            umis_in_names=True,
            corrected=lambda seen: seen.has("UG"),
        ),
        Protocol(
            name="cellranger",
            recognise=lambda seen: _has_10x_tags(seen) and not _is_starsolo(seen),
            cell_tags=("CB",),
            umi_tags=("UB",),
            gene_tags=("GX", "XT", "XF"),
            verdict_tag="xf",
        ),
        Protocol(
            name="starsolo",
            # Without a telling header, the two differ only where secondary alignments have genes.
            recognise=lambda seen: (
                _is_starsolo(seen)
                or (_has_10x_tags(seen) and not _is_cellranger(seen) and _needs_secondary(seen))
            ),
            cell_tags=("CB",),
            umi_tags=("UB",),
            gene_tags=("GX",),
            counts_secondary=True,
        ),
        Protocol(
            name="dropseq",
            recognise=lambda seen: seen.has("XC") and seen.has("XM"),
            cell_tags=("XC",),
            umi_tags=("XM",),
            gene_tags=("gn", "GE"),
            corrected=lambda _: False,
            mapping_quality=10,
        ),
        Protocol(
            name="zumis",
            recognise=lambda seen: (
                seen.has("BC") and seen.has("UB") and not seen.has("CB") and not seen.has("CR")
            ),
            cell_tags=("BC",),
            umi_tags=("UB",),
            gene_tags=("GE", "GI"),
            fallback_gene_tag="GI",
            corrected=lambda seen: seen.has("UX"),
        ),
        Protocol(
            name="fgbio",
            recognise=lambda seen: seen.has("MI"),
            cell_tags=("CB",),
            umi_tags=(),
            gene_tags=("XT", "XF"),
            group_tag="MI",
        ),
    ]
}


def recognise(name: str, seen: Evidence) -> Protocol:
    """The pipeline that wrote the file. UMI-tools runs after any other, and takes what no other claims."""
    matches = [protocol for protocol in PROTOCOLS.values() if protocol.recognise(seen)]
    if not matches or matches[0].name == "umi-tools":
        return PROTOCOLS["umi-tools"]
    if len(matches) > 1:
        options = " or ".join(f"--protocol {protocol.name}" for protocol in matches)
        raise DataError(f"{name}: its tags fit more than one pipeline; choose with {options}")
    return matches[0]
