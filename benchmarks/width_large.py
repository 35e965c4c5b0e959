"""The two main routes of `umicount`, once each: on 31 million reads, and on 313 million through a pipe."""

from benchmarks.reading import make_inputs
from benchmarks.setting import Setting
from benchmarks.width import COUNT, MAKE, compare, enter, make, measure

COPIES = 9
STREAMS = {
    "grouped table": "for _ in $(seq 10); do cat groups.tsv; done",
    "uncompressed BAM": f"{MAKE} tile ../raw.bam {10 * COPIES} none",
}


def main(setting: Setting) -> None:
    make_inputs(setting.cache)
    enter(setting.cache, COPIES)
    make("raw.bam", "groups.tsv")
    compare("groups.tsv", [COUNT], rounds=1)
    compare("raw.bam", [COUNT], rounds=1)
    for what, stream in STREAMS.items():
        # The stream's source is no child of the timed process, so it does not count.
        cpu, clock, megabytes = measure(f"exec trumi umicount - < <( ({stream}) & )")
        print(
            f"Ten times the {what}: {cpu:.0f} s of CPU, {clock:.0f} s on the clock, {megabytes:.0f} MB",
            flush=True,
        )
