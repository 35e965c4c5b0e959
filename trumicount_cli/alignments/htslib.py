"""The child process of `decoder`: runs pysam's `samtools view`, which prints SAM text.

It is run as a script, and imports nothing of `trumi`. Its one argument is a descriptor from which it
reads those of `view`, as JSON: a list of contigs can be longer than a command line.
"""

import json
import os
import signal
import sys
import tempfile
from typing import Any

REFUSED = 65
"""The exit status when htslib does not accept the input."""


def main() -> None:
    import pysam

    with os.fdopen(int(sys.argv[1])) as request:
        # As bytes, since pysam cannot encode a file name that is not UTF-8.
        arguments: Any = map(os.fsencode, json.load(request))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # So that it ends with its parent.
    # The messages are read only at the end, and must not hold up the work until then.
    os.set_blocking(sys.stderr.fileno(), False)
    pysam.set_verbosity(1)
    _do_without_a_temporary_file()
    try:
        pysam.view(*arguments, catch_stdout=False)
    except pysam.utils.SamtoolsError:
        os._exit(REFUSED)


def _do_without_a_temporary_file() -> None:
    """pysam collects messages in one, which a kill would leave behind. Send them to standard error."""
    empty = f"/dev/fd/{os.open(os.devnull, os.O_RDONLY)}"
    vars(tempfile)["mkstemp"] = lambda: (os.dup(sys.stderr.fileno()), empty)
    vars(os)["remove"] = lambda path: None


if __name__ == "__main__":
    main()
