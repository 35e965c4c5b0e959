"""Decides how to read one alignment file, from the options, the protocol and the first records."""

from collections.abc import Iterator
from dataclasses import dataclass

from pysam import AlignedSegment, AlignmentFile

from trumicount_cli.counting.options import CountOptions
from trumicount_cli.counting.steps import MAX_TRANSCRIPT_LENGTH
from trumicount_cli.formats.alignments import UNMAPPED
from trumicount_cli.formats.protocols import PROTOCOLS, Evidence, Protocol, recognise
from trumicount_cli.formats.read_names import NameStyle
from trumicount_cli.source import Source

GENE_TAGS = sorted({tag for protocol in PROTOCOLS.values() for tag in protocol.gene_tags})
SAMPLE_RECORDS = 500_000
NAME = "read names"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    protocol: str
    gene_tags: tuple[str, ...]
    """The first that a read has names its gene. With none, the contig does."""
    mapping_quality: int
    cell_from: str | None = None
    umi_from: str | None = None
    """A tag, or `NAME`."""
    names: NameStyle | None = None
    group_tag: str | None = None
    verdict_tag: str | None = None
    counts_secondary: bool = False
    checks_cells: bool = False
    merge: bool = False
    left_raw: bool = False
    """Nobody corrects the UMIs."""
    by_position: bool = False
    paired: bool = False
    mates: bool = False

    @property
    def weighs_alignments(self) -> bool:
        """As in UMI-tools, every alignment weighs in the merge, though only primary ones are counted."""
        return self.merge and not self.counts_secondary

    def describe(self) -> str:
        parts = [f"protocol {self.protocol}", f"genes from {' or '.join(self.gene_tags) or 'contigs'}"]
        sources = {"cells": self.cell_from, "molecules": self.group_tag}
        sources["UMIs"] = None if self.group_tag else self.umi_from
        parts += [f"{what} from {place}" for what, place in sources.items() if place]
        return ", ".join(parts + [f"merged per {'position' if self.by_position else 'gene'}"] * self.merge)


def look_ahead(
    file: AlignmentFile, batches: Iterator[list[AlignedSegment]], options: CountOptions
) -> tuple[Evidence, list[list[AlignedSegment]]]:
    """Read until genes turn up: a chromosome may begin with a long stretch that has none."""
    held, sample = [], []
    wanted = [options.gene_tag] if options.gene_tag else GENE_TAGS
    for batch in batches:
        held.append(batch)
        sample = [record for record in batch if not record.flag & UNMAPPED]
        if sum(map(len, held)) >= SAMPLE_RECORDS or (sample and options.per_contig):
            break
        if any(record.has_tag(tag) for record in sample for tag in wanted):
            break
        if sample and not options.gene_tag and not _has_chromosomes(file):
            break
    return Evidence(file.header, sample or (held[0] if held else [])), held


def gene_tags(
    source: Source, file: AlignmentFile, seen: Evidence, protocol: Protocol, options: CountOptions
) -> tuple[str, ...]:
    if options.per_contig:
        return ()
    if options.gene_tag:
        return (_present(source, seen, options.gene_tag, "--gene-tag"),)
    if seen.has("XT") and seen.has("XF") and seen.first(protocol.gene_tags) == "XT":
        raise source.error("both XT and XF name genes; choose with --gene-tag")
    if tag := seen.first(protocol.gene_tags):
        return (protocol.gene_tags[0], protocol.fallback_gene_tag) if protocol.fallback_gene_tag else (tag,)
    if _has_chromosomes(file):
        raise source.error(
            "the reads have no gene tag and the contigs are chromosomes; tag them with "
            "`featureCounts -R BAM`, name the tag with --gene-tag, or insist with --per-contig"
        )
    return ()


def choose_protocol(source: Source, seen: Evidence, options: CountOptions) -> Protocol:
    if not seen.records:
        raise source.error("the file has no records; check the step that wrote it")
    return recognise(source.name, seen) if options.protocol == "auto" else PROTOCOLS[options.protocol]


def least_quality(protocol: Protocol, options: CountOptions) -> int:
    return protocol.mapping_quality if options.mapping_quality is None else options.mapping_quality


def plan(source: Source, file: AlignmentFile, seen: Evidence, options: CountOptions) -> Recipe:
    """The recipe for counting UMIs."""
    protocol = choose_protocol(source, seen, options)
    names = NameStyle.detect([record.query_name or "" for record in seen.records[:100]], options.umi_sep)
    # Upstream's groups stand, unless the user asks for a new merge, or for a tag's UMIs as they are.
    raw = options.merge_umis == "none" and options.umi_tag not in (None, "BX")
    regroups = options.merge_umis == "directional" or raw
    grouped = protocol.group_tag and seen.has(protocol.group_tag) and not (regroups and protocol.umi_tags)
    group_tag = protocol.group_tag if grouped else None

    umi_from = options.umi_tag and _present(source, seen, options.umi_tag, "--umi-tag")
    if group_tag == "UG":
        umi_from = seen.first(["BX"]) or umi_from
    elif not group_tag:
        in_name = NAME if names.has_umi and protocol.umis_in_names else None
        umi_from = umi_from or in_name or seen.first(protocol.umi_tags)
    if not umi_from and (not group_tag or (options.pairs_strands and group_tag == "UG")):
        raise source.error(
            "found no UMIs in tags or read names; name them with --umi-tag or --umi-sep, "
            "or use `trumi localcount` for reads that have none"
        )

    cell_from = options.cell_tag and _present(source, seen, options.cell_tag, "--cell-tag")
    cell_from = cell_from or protocol.cell_tag(seen) or (NAME if names.has_cell else None)
    if options.needs_cells and not cell_from:
        raise source.error(
            "found no cell barcodes in tags or read names; name them with --cell-tag or --umi-sep"
        )

    tags = gene_tags(source, file, seen, protocol, options)
    corrected = protocol.corrected(seen) and not (
        options.umi_tag and options.umi_tag not in protocol.umi_tags
    )
    merge = not group_tag and (
        options.merge_umis == "directional" or (options.merge_umis == "auto" and not corrected)
    )
    # Reads on transcripts are merged by position, as UMI-tools does by default.
    on_transcripts = not (tags or options.per_contig or corrected)
    by_position = not group_tag and (options.per_position or options.pairs_strands or on_transcripts)
    return Recipe(
        protocol=protocol.name,
        gene_tags=tags,
        mapping_quality=least_quality(protocol, options),
        cell_from=cell_from,
        umi_from=umi_from,
        names=names,
        group_tag=group_tag,
        verdict_tag=protocol.verdict_tag and seen.first([protocol.verdict_tag]),
        counts_secondary=protocol.counts_secondary,
        checks_cells=options.needs_cells,
        merge=merge,
        left_raw=not (group_tag or merge or corrected),
        by_position=by_position,
        paired=options.paired or options.pairs_strands,
        mates=options.pairs_strands and group_tag != "MI",
    )


def _present(source: Source, seen: Evidence, tag: str, option: str) -> str:
    if len(tag) != 2 or not any(record.has_tag(tag) for record in seen.records):
        raise source.error(f"the first reads have no tag {tag}; check {option}")
    return tag


def _has_chromosomes(file: AlignmentFile) -> bool:
    return max(file.lengths, default=0) > MAX_TRANSCRIPT_LENGTH
