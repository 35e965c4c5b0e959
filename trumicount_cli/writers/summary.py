"""The `--summary` file."""

import json
import math
from typing import IO, Any

import numpy as np

from trumicount_cli import __version__

FORMAT_VERSION = 1


def write_summary(command: str, options: dict[str, Any], figures: dict[str, Any], stream: IO[bytes]) -> None:
    summary = {
        "version": __version__,
        "format_version": FORMAT_VERSION,
        "command": command,
        "options": options,
    }
    write_json(summary | figures, stream)


def write_json(content: dict[str, Any], stream: IO[bytes]) -> None:
    stream.write(json.dumps(_plain(content), indent=2).encode() + b"\n")


def _plain(value: Any) -> Any:
    """JSON has no NumPy types, and no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value
