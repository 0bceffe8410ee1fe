"""Standard streams that are closed, and names that would act on a terminal."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import command

FROZEN = Path(__file__).parents[1] / "core/frozen"
MODEL, CLIP = FROZEN / "format1/sdc_vsm.model", FROZEN / "probes/probe0.flac"


@pytest.mark.skipif(not shutil.which("sh"), reason="the shell closes the streams")
@pytest.mark.parametrize(
    ("closing", "more", "status", "expected"),
    [
        ("<&-", ["-"], 1, "Error: -: "),
        ("2>&-", [CLIP], 0, f"{CLIP}\t"),
        (">&-", [], 1, "Error: standard output is closed"),
        ("<&- >&- 2>&-", ["--out", "out.csv"], 0, f"{CLIP},"),
    ],
    ids=["input", "error", "output", "all"],
)
def test_a_closed_stream(tmp_path, closing, more, status, expected):
    arguments = [sys.executable, "-m", "spoken_lid", "identify", MODEL, CLIP, *more]
    shell = ["sh", "-c", f'"$@" {closing}', "sh", *arguments]
    result = subprocess.run(shell, cwd=tmp_path, capture_output=True, text=True, check=False)
    text = result.stdout + result.stderr + "".join(map(Path.read_text, tmp_path.glob("*.csv")))
    assert (result.returncode, expected in text, "Traceback" in text) == (status, True, False), text


@pytest.mark.parametrize("mark", ["\t", "\n", "\r", "\x1b[2K", "\x85", "\u2028", "\u202e"])
def test_a_name_cannot_forge_a_line(tmp_path, mark):
    shutil.copy(CLIP, tmp_path / f"a{mark}de{mark}1.00.flac")
    (tmp_path / f"b{mark}Error.wav").write_text("not audio")
    printed = command("identify", MODEL, tmp_path, status=1)
    (line,) = printed.stdout.splitlines()
    assert line.split("\t")[0] == f"{tmp_path}/a{mark}de{mark}1.00.flac".replace(
        mark, ascii(mark)[1:-1]
    )
    summary = command("identify", MODEL, tmp_path, "--out", tmp_path / "o.csv", status=1).stdout
    (tmp_path / "m.csv").write_text(f'path,language\n"b{mark}Error.wav",de\n', newline="")
    checked = command("check", tmp_path / "m.csv", "--quick", status=1).stdout
    assert f"b{mark}" not in checked and "Error.wav" in checked
    for text in (printed.stderr, summary):
        assert f"b{ascii(mark)[1:-1]}Error.wav" in text and f"b{mark}" not in text
