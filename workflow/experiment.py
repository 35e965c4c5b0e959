"""What the workflow is to do, from its settings and the sample sheet."""

import hashlib
import math
import re
import shlex
from pathlib import Path
from typing import Any

import click

from trumicount_cli.alignments.parts import Index
from trumicount_cli.cli.umicount import umicount
from trumicount_cli.errors import OptionError
from trumicount_cli.readers.sample_sheet import read_sample_sheet
from trumicount_cli.source import open_source

DEFAULTS = {
    "samples": "samples.csv",
    "results": "results",
    "control": None,
    "part_mb": 2000,
    "max_parts": 16,
    "umicount": "",
    "fit": "",
    "lfc": "",
}
MAX_KEY_LENGTH = 60


class Experiment:
    def __init__(self, config: dict[str, Any]) -> None:
        for key in config.keys() - DEFAULTS.keys():
            raise OptionError(f"there is no setting {key!r}; the settings are {', '.join(DEFAULTS)}")
        config = DEFAULTS | config
        for key in ("part_mb", "max_parts"):
            if not isinstance(config[key], int | float) or not config[key] > 0:
                raise OptionError(f"{key} is {config[key]!r}; give a number above 0")
        self.part_bytes, self.max_parts = config["part_mb"] * 1e6, int(config["max_parts"])
        self.options = {command: _words(config, command) for command in ("umicount", "fit", "lfc")}
        self.options["merge"] = ["--group-per", ",".join(_keys(self.options["umicount"]))]
        self.results = Path(str(config["results"]))
        self.samples = {key_of(sample.name): sample for sample in read_sample_sheet(str(config["samples"]))}
        for path in map(str, [self.results, *(sample.bam for sample in self.samples.values())]):
            if "{" in path or "}" in path:
                raise OptionError(f"Snakemake would take the braces in {path!r} for a wildcard; rename it")

        sides: dict[str, list[str]] = {}
        for sample in self.samples.values():
            sides.setdefault(sample.condition, []).append(sample.name)
        control = next(iter(sides)) if config["control"] is None else str(config["control"])
        if control not in sides:
            raise OptionError(f"the control {control!r} is no condition; the sheet has {', '.join(sides)}")
        self.comparisons = {
            f"{key_of(condition)}_vs_{key_of(control)}": [",".join(names), ",".join(sides[control])]
            for condition, names in sides.items()
            if condition != control
        }
        """The arguments A and B of `trumi lfc`."""


def number_of_parts(bam: Path, part_bytes: float, max_parts: int) -> int:
    """One, unless the file is a large BAM with an index."""
    wanted = min(math.ceil(bam.stat().st_size / part_bytes), max_parts)
    with open_source(bam) as source:
        index = Index.of(source) if wanted > 1 else None
    return max(min(wanted, int((index.records > 0).sum())), 1) if index else 1


def key_of(name: str) -> str:
    """What stands for a name in paths and wildcards, which executors paste into commands."""
    plain = re.sub(r"[^A-Za-z0-9_.-]|^[.-]", "_", name)[:MAX_KEY_LENGTH]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _keys(options: list[str]) -> tuple[str, ...]:
    try:
        return tuple(umicount.make_context("umicount", ["-", *options]).params["group_per"])
    except click.UsageError as error:
        raise OptionError(f"the setting umicount: {error.format_message()}") from error


def _words(config: dict[str, Any], command: str) -> list[str]:
    try:
        return shlex.split(str(config[command] or ""))
    except ValueError as error:
        raise OptionError(f"the setting {command} has an open quote; close it") from error
