import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_main_job(origin, tmp_path, test_data):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(PROJECT / "trumicount_cli", source / "trumicount_cli")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, source)
    pip = [sys.executable, "-m", "pip"]
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
        package = next(tmp_path.glob("*-py3-none-any.whl"))
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "Source"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--no-deps", "--no-build-isolation", "--target", target, package)

    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": str(target)}}
    found = run(sys.executable, "-c", "import trumicount_cli as t; print(t.__file__)", **outside)
    assert found.decode().startswith(str(target))
    trumi = target / "bin" / "trumi"
    for sample in "ab":
        reads = run(trumi, "umicount", test_data / f"{sample}.groups.tsv.gz", **outside)
        run(trumi, "fit", "-", "-o", f"{sample}.tsv", input=reads, **outside)
    changes = run(trumi, "lfc", "a.tsv", "b.tsv", **outside).decode().splitlines()
    assert changes[0] == "gene\ta\tb\tlfc\tlfc.lower\tlfc.upper\tlfc.mean"
    assert len(changes) > 10
