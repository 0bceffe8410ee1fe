"""What cannot succeed is refused before any recording is heard."""

import errno
from pathlib import Path

import pytest
from support import command


def test_an_answer_that_cannot_come_is_not_waited_for(model, recognizer, clips, heard):
    first, *others = recognizer.languages
    for options in (
        ["--keep", first, "--languages", ",".join(others)],
        ["--keep", "unknown", "--languages", ",".join(others)],
        ["--keep", "unknown", "--closed-set", "--out", "out.csv"],
        ["--keep", ""],
        ["--min-probability", "nan"],
    ):
        assert options[0] in command("identify", model, "audio", *options, status=1).stderr
    assert not heard


def test_links_that_cannot_be_made(model, recognizer, clips, heard, monkeypatch):
    def refusal(*options):
        return command("identify", model, "audio", "--sort-into", *options, status=1).stderr

    Path("taken").mkdir()
    Path("taken", recognizer.languages[0]).write_text("mine")
    assert "is not a folder" in refusal("taken")
    assert "--out" in refusal("both.csv/links", "--out", "both.csv")

    def as_on_a_memory_card(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.symlink", as_on_a_memory_card)
    assert "cannot hold links" in refusal("new", "--out", "out.csv")
    assert not heard and not Path("new").exists()


def test_a_missing_file_does_not_stop_the_sorting(model, clips):
    command("identify", model, clips[0], "gone.wav", "--sort-into", "sorted", status=1)
    assert [link.name for link in Path("sorted").glob("*/*")] == [Path(clips[0]).name]


@pytest.mark.parametrize("report", ["both.csv", "x/../both.csv"])
def test_an_audits_table_and_report_need_two_names(clips, report):
    result = command("audit", "audio", "--out", "both.csv", "--report", report, status=1)
    assert "--out and --report" in result.stderr
