"""The conda recipe says what pyproject.toml says, and its self-test passes."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from trumicount_cli import __version__

ROOT = Path(__file__).parent.parent
RECIPE = yaml.safe_load((ROOT / "recipe/meta.yaml").read_text())
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
CONDA_NAMES = {"matplotlib": "matplotlib-base"}


def for_conda(requirements):
    split = (re.fullmatch(r"([\w-]+)(.*)", requirement).groups() for requirement in requirements)
    python = f"python {PROJECT['requires-python']}"
    return {python, *(f"{CONDA_NAMES.get(name, name)} {versions}".strip() for name, versions in split)}


def test_the_package_is_the_same():
    assert RECIPE["package"] == {"name": PROJECT["name"], "version": __version__}
    assert RECIPE["build"]["entry_points"] == [" = ".join(script) for script in PROJECT["scripts"].items()]
    assert RECIPE["about"]["summary"] == PROJECT["description"]
    assert RECIPE["about"]["license"] == PROJECT["license"]


def test_the_requirements_are_the_same_with_every_extra():
    extras = [r for name, extra in PROJECT["optional-dependencies"].items() if name != "all" for r in extra]
    assert set(RECIPE["requirements"]["run"]) == for_conda([*PROJECT["dependencies"], *extras])
    assert set(RECIPE["requirements"]["host"]) == for_conda([*PYPROJECT["build-system"]["requires"], "pip"])


def test_the_self_test_needs_no_data(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(RECIPE["test"]["commands"])
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
