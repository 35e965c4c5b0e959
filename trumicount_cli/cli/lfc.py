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
    type=options.choice("weak", "uniform", "empirical"),
    help="Weak adds half a pseudocount, uniform adds none, and empirical is learnt from the genes.  "
    "[default: weak]",
)
@click.option(
    "--pseudocounts",
    type=options.Listed(options.Number(0), 2),
    metavar="A,B",
    help="A prior: add these counts.",
)
@click.option(
    "--expect",
    type=options.Listed(click.FLOAT, 3),
    metavar="MU,TOLERANCE,CERTAINTY",
    help="A prior: the log2 fold change is within MU ± TOLERANCE with this probability.",
)
@click.option(
    "--normalize",
    type=options.choice("ml", "median", "none"),
    default="ml",
    show_default=True,
    help="Subtract the log2 ratio of the totals (ml), or that of the median gene.",
)
@click.option("--normalize-genes", metavar="FILE", help="Normalize on these control genes alone.")
@click.option(
    "--downsample",
    type=options.choice("max", "min", "logsc", "log", "sqrt", "none"),
    help="How local counts are reduced, so that PCR duplicates are no evidence.  [default: max]",
)
@click.option("--pool", is_flag=True, help="Sum replicates, and allow for no variation between them.")
@click.option("--local", metavar="FILE", help="For local counts: each position's fold change and checks.")
@options.report
@click.option(
    "--plot-gene", multiple=True, metavar="NAME", help="For local counts: draw this gene in the report."
)
@options.common
def lfc(
    a: tuple[str, ...],
    b: tuple[str, ...],
    table: str | None,
    column: str | None,
    normalize_genes: str | None,
    local: str | None,
    report: str | None,
    plot_gene: tuple[str, ...],
    threads: int,
    output: str | None,
    summary: str | None,
    quiet: bool,
    **model: Any,
) -> None:
    """Estimate log2(A/B) for each gene, with a credible interval.

    A and B are count tables from `trumi fit`, `trumi localcount`, `umi_tools count`, featureCounts,
    htseq-count, STAR, salmon, R or a spreadsheet. `-` is standard input. Replicates are separated by commas;
    the intervals then include the variation between them.
    """
    from trumicount_cli.cli.drawing import load_matplotlib
    from trumicount_cli.cli.run import Run
    from trumicount_cli.foldchange.compare import fold_changes
    from trumicount_cli.foldchange.options import CompareOptions
    from trumicount_cli.readers.count_tables import read_counts, read_samples
    from trumicount_cli.readers.lists import read_list

    CompareOptions(**model, normalize_genes=[] if normalize_genes else None)  # Refuses before any reading.
    if plot_gene and not report:
        raise OptionError("--plot-gene draws into the report; give --report too")
    for side in (a, b):
        if twice := next((name for name in side if side.count(name) > 1), None):
            raise OptionError(f"{twice} is listed twice on one side; list each replicate once")
    names = list(dict.fromkeys([*a, *b]))
    inputs = [*([table] if table else names), normalize_genes]
    if inputs.count("-") > 1:
        raise OptionError("standard input can be read only once; give the control genes as a file")
    with Run(inputs=inputs, files=[local, report]) as run:
        if report:
            load_matplotlib()
            from trumicount_cli.report.lfc_page import lfc_page
            from trumicount_cli.report.page import write_page
        model["normalize_genes"] = read_list(normalize_genes) if normalize_genes else None
        if table:
            tables = read_samples(table, names, column=column)
        else:
            tables = [read_counts(name, column=column) for name in names]
        libraries = dict(zip(names, tables, strict=True))
        changes = fold_changes([libraries[name] for name in a], [libraries[name] for name in b], **model)
        if report:
            write_page(lfc_page(changes, a, b, plot_gene), report, run)
        if local:
            run.write_table(changes.local, local)
        if summary:
            run.write_summary(changes.summary)
        run.write_table(changes.table, run.output)
