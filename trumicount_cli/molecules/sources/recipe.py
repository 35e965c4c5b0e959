"""Decides how to find the molecules of one alignment file, from the options and the protocol."""

from dataclasses import dataclass

from trumicount_cli.alignments.protocols.base import Grouping, Protocol
from trumicount_cli.alignments.read_names import NameStyle
from trumicount_cli.alignments.scan import Scan
from trumicount_cli.counting import CountOptions
from trumicount_cli.molecules.optical import wants_spots

NAME = "read names"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    protocol: Protocol
    mapping_quality: int
    gene_tags: tuple[str, ...]
    """With none, the contig is the gene."""
    cell_from: str | None
    umi_from: str | None
    """A tag, or `NAME`."""
    names: NameStyle
    grouping: Grouping | None
    """If upstream's molecules stand."""
    checks_cells: bool
    merge: bool
    left_raw: bool
    """Nobody corrects the UMIs."""
    by_position: bool
    paired: bool
    pairs_strands: bool
    needs_spots: bool
    """To find optical duplicates."""

    @property
    def weighs_alignments(self) -> bool:
        """As in UMI-tools, every alignment weighs in the merge, though only primary ones are counted."""
        return self.merge and not self.protocol.counts_secondary

    @property
    def strands_are_marked(self) -> bool:
        return bool(self.grouping and self.grouping.marks_strands)

    @property
    def needs_mates(self) -> bool:
        """Partner strands are found by the positions of both mates."""
        return self.pairs_strands and not self.strands_are_marked

    def describe(self) -> str:
        parts = [f"protocol {self.protocol.name}", f"genes from {' or '.join(self.gene_tags) or 'contigs'}"]
        if self.cell_from:
            parts.append(f"cells from {self.cell_from}")
        parts.append(f"molecules from {self.grouping.tag}" if self.grouping else f"UMIs from {self.umi_from}")
        return ", ".join(parts + [f"merged per {'position' if self.by_position else 'gene'}"] * self.merge)


def plan(scan: Scan, options: CountOptions) -> Recipe:
    protocol = scan.protocol
    names = NameStyle.detect(scan.seen.names(), options.umi_sep)
    grouping = _grouping(protocol, options)
    umi_from, cell_from = _umi_from(scan, grouping, names, options), _cell_from(scan, names, options)
    gene_tags = scan.gene_tags()
    corrected = protocol.corrected_umis() and options.umi_tag in (None, *protocol.umi_tags)
    merge = not grouping and (
        options.merge_umis == "directional" or (options.merge_umis == "auto" and not corrected)
    )
    # Reads on transcripts are merged by position, as UMI-tools does by default.
    on_transcripts = not (gene_tags or options.per_contig or corrected)
    return Recipe(
        protocol=protocol,
        mapping_quality=scan.mapping_quality,
        gene_tags=gene_tags,
        cell_from=cell_from,
        umi_from=umi_from,
        names=names,
        grouping=grouping,
        checks_cells=options.needs_cells,
        merge=merge,
        left_raw=not (grouping or merge or corrected),
        by_position=not grouping and (options.per_position or options.pairs_strands or on_transcripts),
        paired=options.paired or options.pairs_strands,
        pairs_strands=options.pairs_strands,
        needs_spots=wants_spots(scan.seen.names(), scan.source, options),
    )


def _grouping(protocol: Protocol, options: CountOptions) -> Grouping | None:
    """Upstream's groups stand, unless the user asks for a new merge, or for a tag's UMIs as they are."""
    grouping = protocol.grouping()
    if not grouping or not protocol.umi_tags:
        return grouping
    raw = options.merge_umis == "none" and options.umi_tag not in (None, grouping.umi_tag)
    return None if raw or options.merge_umis == "directional" else grouping


def _umi_from(scan: Scan, grouping: Grouping | None, names: NameStyle, options: CountOptions) -> str | None:
    protocol = scan.protocol
    named = scan.require(options.umi_tag, "--umi-tag") if options.umi_tag else None
    if grouping:
        found = scan.seen.first_text([grouping.umi_tag] if grouping.umi_tag else []) or named
    else:
        in_name = NAME if names.has_umi and protocol.umis_in_names else None
        found = named or in_name or scan.seen.first_text(protocol.umi_tags)
    if not found and (not grouping or (options.pairs_strands and not grouping.marks_strands)):
        raise scan.source.error(
            "found no UMIs in tags or read names; name them with --umi-tag or --umi-sep, "
            "or use `trumi localcount` for reads that have none"
        )
    return found


def _cell_from(scan: Scan, names: NameStyle, options: CountOptions) -> str | None:
    if options.cell_tag:
        return scan.require(options.cell_tag, "--cell-tag")
    found = scan.protocol.cell_tag() or (NAME if names.has_cell else None)
    if options.needs_cells and not found:
        raise scan.source.error(
            "found no cell barcodes in tags or read names; name them with --cell-tag or --umi-sep"
        )
    return found
