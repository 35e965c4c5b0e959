"""What every benchmark is given."""

from pathlib import Path
from typing import NamedTuple


class Setting(NamedTuple):
    data: Path | None
    cache: Path
    rounds: int
    seeds: int
    scale: int = 1

    def public(self, name: str) -> Path | None:
        """A file of the public data. Without it, a line says what is left out."""
        if self.data and (self.data / name).exists():
            return self.data / name
        print(f"Skipped what needs {name}; docs/benchmarks.md says where to get it.")
        return None
