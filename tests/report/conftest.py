import html
import re
from pathlib import Path

import pytest


@pytest.fixture
def words():
    """The text of a page, as a reader sees it."""
    return lambda name: html.unescape(re.sub(r"<[^>]*>", " ", Path(name).read_text("utf-8")))
