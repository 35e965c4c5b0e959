"""The workflow's sample sheet: a row for each library, with its name, its condition and its BAM."""

import os
from dataclasses import dataclass
from pathlib import Path

from trumicount_cli.readers.delimited import Delimited
from trumicount_cli.source import PathLike, Source, open_source

COLUMNS = ("sample", "condition", "bam")


@dataclass(frozen=True)
class Sample:
    name: str
    condition: str
    bam: Path


def read_sample_sheet(path: PathLike) -> list[Sample]:
    """The samples in the sheet's order. A relative path starts at the sheet's folder."""
    with open_source(path) as source:
        table = Delimited(source)
        found = {name: at for name in COLUMNS if (at := table.layout.find(name)) is not None}
        if len(found) < len(COLUMNS):
            headings = ", ".join(table.layout.headings[:8])[:100] or "no header"
            raise source.error(f"expected the columns sample, condition and bam, but found: {headings}")
        rows = table.read(names=found, numbers={})

    samples: dict[int, Sample] = {}
    for line, name, condition, bam in rows.itertuples(name=None):
        # A doubled or non-breaking space must not make another condition.
        name, condition, bam = " ".join(name.split()), " ".join(condition.split()), bam.strip()
        for column, field in zip(COLUMNS, (name, condition, bam), strict=True):
            if not field:
                raise source.error(f"the {column} is missing; fill it in, or remove the row", line)
        samples[line] = Sample(name, condition, Path(path).absolute().parent / bam)
        if problem := _problem(samples[line]):
            raise source.error(problem, line)
    _refuse_repeats(source, samples)
    return list(samples.values())


def _problem(sample: Sample) -> str | None:
    if sample.name.startswith("#"):
        return f"{sample.name!r} may be a sample or a comment; remove the # or the row"
    if sample.name.startswith(("=", "@")):
        return f"a spreadsheet would take the sample {sample.name!r} for a formula; rename it"
    if "," in sample.name:
        return f"the sample {sample.name!r} has a comma, which separates replicates; rename it"
    for text in (sample.name, sample.condition):
        if not text.isprintable():
            return f"{text!r} has an invisible character; type it again"
    if not os.path.isfile(sample.bam):  # noqa: PTH113  # Path.is_file raises for an overlong name.
        return f"there is no file {str(sample.bam)!r}; give its path in full, or from the sheet's folder"
    return None


def _refuse_repeats(source: Source, samples: dict[int, Sample]) -> None:
    names: dict[str, int] = {}
    bams: dict[Path, int] = {}
    conditions: dict[str, str] = {}
    for line, sample in samples.items():
        if (first := names.setdefault(sample.name.casefold(), line)) != line:
            raise source.error(
                f"the sample {sample.name!r} is in line {first} too; "
                "give replicates names of their own, and join lanes with `samtools merge`",
                line,
            )
        if (first := bams.setdefault(sample.bam.resolve(), line)) != line:
            raise source.error(f"its BAM is that of line {first}; give each library once", line)
        if (
            other := conditions.setdefault(sample.condition.casefold(), sample.condition)
        ) != sample.condition:
            raise source.error(
                f"the conditions {other!r} and {sample.condition!r} differ only in case; "
                "spell them alike, or rename one",
                line,
            )
