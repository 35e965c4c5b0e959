"""Unlabelled libraries whose true molecules are the model's. tests/scenarios.py has the other kinds."""

from trumicount_cli.simulate.design import Design


def _design(depth: float, spread: float, copies: int, phantoms: float, **more: object) -> Design:
    return Design(depth=depth, depth_spread=spread, copies=copies, phantom_rate=phantoms, **more)


SCENARIOS = {
    "deep": _design(13, 0.1, 2, 0),
    "shallow": _design(1, 0.1, 2, 0),
    "uneven": _design(3, 0.5, 1, 0),
    "phantom-deep": _design(13, 0.3, 2, 0.06),
    "phantom-mid": _design(4, 0.3, 1, 0.04),
    "phantom-shallow": _design(1.5, 0.3, 1, 0.04),
    "unlabelled-chimeras": _design(13, 0.3, 1, 0.05, phantom_kind="chimeras"),
    "uneven-phantoms": _design(8, 0.3, 1, 0.04, phantom_spread=0.8),
    "poor-genes": _design(8, 0.3, 1, 0.02, poor_genes=0.05),
}
