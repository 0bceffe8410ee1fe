import os
import stat

import pytest

from spoken_lid.core.files import check_destination, write_text
from spoken_lid.errors import ParameterError


def ours(path):
    return path.read_text().startswith("ours")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("folder", "is a folder"),
        ("new/", "is a folder"),
        ("pipe", "not an ordinary file"),
        ("link to pipe", "not an ordinary file"),
        ("protected", "read-only"),
        ("notes", "would be lost"),
        ("link to notes", "would be lost"),
        ("notes/below", "cannot be written"),
        ("n" * 300, "cannot be written"),
    ],
)
def test_a_destination_that_would_lose_something_is_refused(tmp_path, name, cause):
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "protected").write_text("ours")
    (tmp_path / "protected").chmod(0o444)
    for target in ("pipe", "notes"):
        (tmp_path / f"link to {target}").symlink_to(target)
    with pytest.raises(ParameterError, match=cause):
        check_destination(f"{tmp_path}/{name}", replaceable=ours)


def test_new_empty_and_own_files_are_accepted_and_nothing_is_created(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "earlier").write_text("ours")
    for name in ("empty", "earlier", "new/deep/file"):
        check_destination(tmp_path / name, replaceable=ours)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier", "empty"]


def test_replacing_a_file_keeps_its_links_and_its_privacy(tmp_path):
    (tmp_path / "private").write_text("old")
    (tmp_path / "private").chmod(0o600)
    (tmp_path / "link").symlink_to("private")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "private").read_text() == "new"
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600
