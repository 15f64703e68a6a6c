"""The file that `--output` names."""

import pytest

from corrwatch.cli.common import opened_output, write_output


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "old.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), opened_output(path) as out:
        out.write(b"half")
        raise KeyboardInterrupt
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]


def test_a_private_file_behind_a_link_stays_so(tmp_path):
    (path := tmp_path / "report.html").touch(0o600)
    (link := tmp_path / "latest.html").symlink_to(path)
    write_output(link, "ρ")
    assert link.is_symlink() and path.read_text("utf-8") == "ρ"
    assert path.stat().st_mode & 0o777 == 0o600
