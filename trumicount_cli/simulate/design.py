"""What a simulated library looks like."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Design:
    """The defaults give a bulk library of moderate depth with a few phantoms."""

    genes: int = 1000
    sizes: tuple[int, ...] = (10, 30, 100, 300, 1000, 3000)
    """Molecules per gene. Each gene draws one of these, with `size_weights`."""
    size_weights: tuple[float, ...] | None = None
    """By default, the default sizes favour small genes, and other sizes are equally likely."""
    efficiency: float = 0.57
    efficiency_concentration: float = 20.0
    """Efficiencies are Beta with this sum of parameters; infinity makes them all equal."""
    depth: float = 4.0
    """Median over genes of the mean reads per molecule."""
    depth_spread: float = 0.3
    """Standard deviation of log depth between genes."""
    copies: int = 1
    cycles: int = 20
    poor_genes: float = 0.0
    """Share of genes that amplify badly: a third of the efficiency and a fifth of the depth."""

    phantom_rate: float = 0.02
    """Phantom UMIs per read; for chimeras, chimeric reads per read."""
    phantom_spread: float = 0.0
    """Standard deviation of the log phantom rate between genes."""
    phantom_kind: Literal["errors", "chimeras"] = "errors"

    cells: int = 0
    cell_size: int = 4000
    """Molecules per cell, shared out among the genes in proportion to their sizes."""
    cell_spread: float = 0.5
    """Standard deviation of log depth between cells."""

    strands: bool = False
    """Give each molecule two strands with mirrored UMIs, amplified apart."""
    umi_length: int = 12
    umi_error_rate: float = 0.0
    """Share of reads whose UMI has one wrong base."""
    position_spread: float = 0.0
    """Standard deviation of log depth between the positions of a gene, alike in every replicate."""

    seed: int = 0
    replicate: int = 0
    """From 1 up, a technical replicate: the seed's genes, with molecules drawn afresh."""
    changed: float = 0.0
    """Share of genes whose abundance is doubled or halved."""
