from pathlib import Path

import pytest

import receiptstats as rs
from receiptstats.files import write_whole


def test_an_existing_file_is_replaced_only_on_request(tmp_path):
    path = tmp_path / "out.txt"
    write_whole(path, "old", overwrite=False)
    path.chmod(0o600)
    with pytest.raises(rs.ReceiptsError, match="already exists"):
        write_whole(path, "new", overwrite=False)
    write_whole(path, "new", overwrite=True)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_write_that_fails_midway_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "out.txt"
    path.write_text("old")

    def fill_the_disk(draft, text, **_):
        draft.write_bytes(text[:2].encode())
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(rs.ReceiptsError, match="No space left"):
        write_whole(path, "new text", overwrite=True)
    assert [(found, found.read_text()) for found in tmp_path.iterdir()] == [(path, "old")]
