"""Starts matplotlib so that it neither reads nor writes the user's home, which may be read-only."""

import logging
import os
import tempfile

from trumicount_cli.outputs.drafts import uninterrupted


def load_matplotlib() -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    before = os.environ.copy()
    with uninterrupted, tempfile.TemporaryDirectory() as folder:
        # Its own fonts are listed in a moment, and are the same everywhere.
        os.environ.update(MPLCONFIGDIR=folder, MPL_IGNORE_SYSTEM_FONTS="1", MPLBACKEND="agg")
        try:
            import matplotlib.figure
            import matplotlib.style  # noqa: F401
        finally:
            os.environ.clear()
            os.environ.update(before)
