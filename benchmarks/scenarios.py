"""Simulated libraries on which accuracy is measured."""

from dataclasses import dataclass

from trumicount_cli.simulate.design import Design


@dataclass(frozen=True)
class Scenario:
    design: Design
    target: float = 1.0
    """The most that the default's error may be, as a share of that of moments at its best threshold."""
    shallow: bool = False
    """The data barely fix the total, so the target holds after dividing out the common scale."""


def _design(depth: float, spread: float, copies: int, phantoms: float, **more: object) -> Design:
    return Design(depth=depth, depth_spread=spread, copies=copies, phantom_rate=phantoms, **more)


SCENARIOS = {
    "deep": Scenario(_design(13, 0.1, 2, 0), 0.0105 / 0.0095),
    "shallow": Scenario(_design(1, 0.1, 2, 0), 0.175 / 0.188, shallow=True),
    "uneven": Scenario(_design(3, 0.5, 1, 0), 0.103 / 0.117),
    "phantom-deep": Scenario(_design(13, 0.3, 2, 0.06), 0.055 / 0.062),
    "phantom-mid": Scenario(_design(4, 0.3, 1, 0.04), 0.113 / 0.207),
    "phantom-shallow": Scenario(_design(1.5, 0.3, 1, 0.04), 0.190 / 0.243, shallow=True),
    "chimeras": Scenario(_design(13, 0.3, 1, 0.05, phantom_kind="chimeras")),
    "uneven-phantoms": Scenario(_design(8, 0.3, 1, 0.04, phantom_spread=0.8)),
    "poor-genes": Scenario(_design(8, 0.3, 1, 0.02, poor_genes=0.05)),
}
