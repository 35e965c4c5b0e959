"""`trumi lfc`."""

from typing import Any

import click

from trumicount_cli.cli import options
from trumicount_cli.errors import OptionError


@click.command(
    short_help="Estimate fold changes, with intervals.",
    epilog="""\b
Examples:
  trumi lfc a.counts.tsv b.counts.tsv -o changes.tsv
  trumi lfc --table counts.tsv treated1,treated2 control1,control2""",
)
@click.argument("a", type=options.Listed(click.STRING))
@click.argument("b", type=options.Listed(click.STRING))
@click.option("--table", metavar="FILE", help="One table with all the samples; A and B are then their names.")
@click.option(
    "--column",
    metavar="NAME|N",
    help="The column with each file's counts; for STAR, unstranded, forward or reverse.  [default: detected]",
)
@options.level
@click.option(
    "--prior",
    type=options.choice("weak", "uniform"),
    default="weak",
    show_default=True,
    help="Weak adds half a pseudocount, which keeps every estimate finite; uniform adds none.",
)
@click.option(
    "--normalize",
    type=options.choice("ml", "none"),
    default="ml",
    show_default=True,
    help="With ml, the log2 ratio of the totals is subtracted.",
)
@options.common
def lfc(
    a: tuple[str, ...],
    b: tuple[str, ...],
    table: str | None,
    column: str | None,
    threads: int,
    output: str | None,
    summary: str | None,
    quiet: bool,
    **model: Any,
) -> None:
    """Estimate log2(A/B) for each gene, with a credible interval.

    A and B are count tables from `trumi fit`, `umi_tools count`, featureCounts, htseq-count, STAR, salmon,
    R or a spreadsheet. `-` is standard input. Replicates are separated by commas, and are summed.
    """
    from trumicount_cli.cli.run import Run
    from trumicount_cli.foldchange.compare import fold_changes
    from trumicount_cli.formats.count_tables import read_counts, read_samples

    for side in (a, b):
        if twice := next((name for name in side if side.count(name) > 1), None):
            raise OptionError(f"{twice} is listed twice on one side; list each replicate once")
    names = list(dict.fromkeys([*a, *b]))
    with Run(inputs=[table] if table else names) as run:
        if table:
            tables = read_samples(table, names, column=column)
        else:
            tables = [read_counts(name, column=column) for name in names]
        libraries = dict(zip(names, tables, strict=True))
        changes = fold_changes([libraries[name] for name in a], [libraries[name] for name in b], **model)
        run.write_summary(changes.summary)
        run.write_table(changes.table, run.output)
