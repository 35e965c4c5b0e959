"""The Drop-seq tools."""

from functools import lru_cache
from itertools import cycle
from typing import Any

import pyarrow as pa

from trumicount_cli.alignments.batch import REVERSE, Batch
from trumicount_cli.alignments.protocols.base import Protocol

# Beside each gene tag, those with the genes' strands and with the kinds of region that the read hits.
HIT_TAGS = {"gn": ("gn", "gs", "gf"), "GE": ("GE", "GS", "XF")}


class DropSeq(Protocol):
    name = "dropseq"
    cell_tags = ("XC",)
    umi_tags = ("XM",)
    gene_tags = tuple(HIT_TAGS)
    other_tags = tuple(tag for tags in HIT_TAGS.values() for tag in tags)
    mapping_quality = 10

    def wrote_it(self) -> bool:
        return self.seen.has_text("XC") and self.seen.has_text("XM")

    def corrected_umis(self) -> bool:
        return False

    def genes(self, batch: Batch, tags: tuple[str, ...]) -> Any:
        if tags[0] not in HIT_TAGS:
            return super().genes(batch, tags)
        hits = [batch.tag_texts(tag).to_pylist() for tag in HIT_TAGS[tags[0]]]
        return pa.array(list(map(_sense_genes, *hits, batch.flagged(REVERSE).tolist())), pa.string())


@lru_cache(maxsize=1 << 16)
def _sense_genes(names: str, strands: str, functions: str, reverse: bool) -> str:
    """Drop-seq lists every gene that a read touches. Those count that it hits in an exon, on their strand."""
    hits = zip(names.split(","), cycle(strands.split(",")), cycle(functions.split(",")), strict=False)
    antisense = "+" if reverse else "-"
    exonic = {name for name, strand, role in hits if strand != antisense and role in ("CODING", "UTR", "")}
    return ",".join(sorted(exonic))
