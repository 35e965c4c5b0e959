"""How long `trumi fit` takes, as a whole process."""

from benchmarks.setting import Setting
from benchmarks.timing import race, run, tool

# TRUmiCount 0.9.14 on the same library, on the kind of machine that docs/benchmarks.md describes.
R_SECONDS = 325
GENES = (2_000, 20_000, 60_000)


def main(setting: Setting) -> None:
    fit = [tool("trumi"), "fit", "--quiet"]
    if neurons := setting.public("libraries/neurons.molBC.txt.gz"):
        paper = ["--method=moments", "--threshold=4", "--molecules=1"]
        commands = {"defaults": [*fit, neurons], " ".join(paper): [*fit, *paper, neurons]}
        for name, timing in race(commands, rounds=setting.rounds).items():
            print(
                f"neurons, {name}: {R_SECONDS / timing.seconds:.0f} times faster than the R tool's "
                f"{R_SECONDS} s (target at least 100); {timing.seconds:.2f} s"
            )

    paths = {genes: setting.cache / f"genes{genes}.reads.tsv" for genes in GENES}
    for genes, path in paths.items():
        if not path.exists():
            run([tool("trumi"), "simulate", "--quiet", f"--genes={genes}", "--format=reads", "-o", path])
    times = race({genes: [*fit, path] for genes, path in paths.items()}, rounds=min(setting.rounds, 2))
    for genes, timing in times.items():
        print(
            f"{genes:,} genes: {timing.seconds / times[GENES[0]].seconds:.1f} times as long as {GENES[0]:,} "
            f"(target at most {genes // GENES[0]}); {timing.seconds:.2f} s; {timing.megabytes:.0f} MB"
        )
