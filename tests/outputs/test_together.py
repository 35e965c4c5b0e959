import errno

import pytest

from trumicount_cli.errors import DataError
from trumicount_cli.outputs.together import Outputs
from trumicount_cli.source import open_source


def write(names, *, disk_full_at=None):
    with Outputs(names) as outputs:
        for name in names:
            with outputs.open(name) as stream:
                stream.write(b"text\n")
                if name == disk_full_at:
                    raise OSError(errno.ENOSPC, "")


@pytest.mark.parametrize("suffix", ["tsv", "gz", "bz2", "xz", "zst"])
def test_what_is_written_can_be_read(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    write([str(path)])
    assert (path.read_bytes() == b"text\n") == (suffix == "tsv")
    with open_source(path) as source:
        assert b"".join(source.blocks(100)) == b"text\n"


def test_one_failed_output_withdraws_all(tmp_path):
    names = [str(tmp_path / name) for name in "ab"]
    with pytest.raises(DataError, match=r"b: could not write \(No space"):
        write(names, disk_full_at=names[1])
    assert not list(tmp_path.iterdir())


def test_a_link_and_the_permissions_survive(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write([str(link)])
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("text\n", 0o600)
