"""Simulated libraries whose true molecules the model does not describe, or whose phantoms have labels."""

from dataclasses import replace

from trumicount_cli.simulate.design import Design

# 300 genes of 30 to 1,000 molecules, 220 on average, without phantoms.
PLAIN = Design(
    genes=300,
    sizes=(30, 100, 300, 1000),
    size_weights=(0.35, 0.275, 0.275, 0.1),
    efficiency=0.6,
    efficiency_concentration=float("inf"),
    phantom_rate=0,
)
_CELLS = replace(
    PLAIN, cells=40, cell_size=1650, cell_spread=0, umi_error_rate=0.015, umi_double_error_rate=0.001
)

LABELLED = {
    "late-deep": replace(_CELLS, depth=20, late_starters=0.4),
    "chimeras": replace(_CELLS, depth=20, chimera_rate=0.045, swap_rate=0.003),
    "mixed": replace(_CELLS, depth=8, late_starters=0.3, chimera_rate=0.06, swap_rate=0.005),
    "late-shallow": replace(_CELLS, depth=3, late_starters=0.4),
}
"""Late starters and chimeras both give many UMIs with few reads. Count these from `Library.molecules()`."""

UNDESCRIBED = {
    "late-starters": replace(PLAIN, depth=20, late_starters=0.4),
    "isoforms": replace(PLAIN, depth=8 / (0.6 + 0.4 / 5), isoforms=0.4),  # A mean depth of 8.
    "linear": replace(PLAIN, depth=10, linear_shape=0.7),
}
"""Every UMI is a true molecule."""
