"""A bundle is the UMIs that are compared: those of one gene, contig and cell, or of one position there.

Nothing reaches from one bundle to another, so no result depends on where a library is cut between contigs.
"""

from collections.abc import Container


def gene_keys(columns: Container[str]) -> list[str]:
    """A gene name may lie on several contigs, as on X and Y."""
    return [key for key in ("contig", "cell", "gene") if key in columns]


def bundle_keys(columns: Container[str]) -> list[str]:
    return gene_keys(columns) + [key for key in ("place", "length") if key in columns]
