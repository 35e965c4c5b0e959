"""zUMIs."""

from typing import Any

import pyarrow.compute as pc

from trumicount_cli.alignments.batch import Batch
from trumicount_cli.alignments.protocols.base import Protocol


class Zumis(Protocol):
    name = "zumis"
    cell_tags = ("BC",)
    gene_tags = ("GE", "GI")
    other_tags = ("UX", "CB", "CR")

    def wrote_it(self) -> bool:
        has = self.seen.has_text
        return has("BC") and has("UB") and not has("CB") and not has("CR")

    def corrected_umis(self) -> bool:
        """Correcting moves the raw UMI to UX."""
        return self.seen.has_text("UX")

    def found_gene_tags(self) -> tuple[str, ...]:
        return self.gene_tags if super().found_gene_tags() else ()

    def genes(self, batch: Batch, tags: tuple[str, ...]) -> Any:
        """The exon's gene, or else the intron's."""
        genes = super().genes(batch, tags)
        return pc.if_else(pc.equal(genes, ""), batch.tag_texts(tags[1]), genes) if len(tags) > 1 else genes
