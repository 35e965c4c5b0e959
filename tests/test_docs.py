"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from trumicount_cli.cli.main import trumi as commands

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
GUIDE = (PROJECT / "docs/guide.md").read_text().split("\n## ")[1:]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run(command, script, folder):
    (folder / "test_data").symlink_to(PROJECT / "test_data")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*command, script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done


def run_shell(script, folder):
    assert b"warning" not in run(["bash", "-euo", "pipefail", "-c"], script, folder).stderr
    for name in re.findall(r"-o (\S+\.tsv)\b(?!\.)", script):
        assert len(pd.read_csv(folder / name, sep="\t")) > 1


def test_the_readme_runs(tmp_path):
    (script,) = (block for block in blocks(PAGES[0].read_text(), "sh") if block.startswith("trumi"))
    run_shell(script, tmp_path)


@pytest.mark.parametrize("section", GUIDE, ids=lambda section: section.partition("\n")[0])
def test_the_guide_runs(section, tmp_path):
    script = "".join(blocks(section, "sh"))
    if "samtools" in script and not shutil.which("samtools"):
        pytest.skip("samtools is not installed")
    run_shell(script, tmp_path)


def test_the_python_page_runs(tmp_path):
    script = "".join(blocks((PROJECT / "docs/python.md").read_text(), "python"))
    assert b"lfc.lower" in run([sys.executable, "-c"], script, tmp_path).stdout


def test_every_command_that_is_shown_has_valid_options():
    shown = [block.replace("\\\n", " ") for page in PAGES for block in blocks(page.read_text(), "sh")]
    calls = re.findall(r"(?:^|\| )trumi (\w[^|>\n]*)", "".join(shown), re.MULTILINE)
    assert len(calls) > 20
    for name, *arguments in (shlex.split(call, comments=True) for call in calls):
        commands.commands[name].make_context(name, arguments)


def test_every_option_is_explained():
    manual = "".join(page.read_text() for page in PAGES)
    options = {
        max(option.opts, key=len)
        for name, command in commands.commands.items()
        for option in command.params
        if name != "simulate" and option.opts[0].startswith("--")
    }
    assert {option for option in options if f"`{option}" not in manual} == set()


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
