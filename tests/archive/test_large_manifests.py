"""A manifest is read in pieces, which must mean what it means as a whole."""

import pandas as pd
import pytest

from spoken_lid.archive.collection import Collection, Unreadable
from spoken_lid.corpora import list_corpus
from spoken_lid.corpora.layouts import manifest_file
from spoken_lid.corpora.reading import list_pieces


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(manifest_file, "_PIECE_ROWS", 4)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(("count", "sizes"), [(7, [7]), (8, [4, 4]), (13, [4, 4, 5])])
def test_the_pieces_add_up_to_the_whole(tmp_path, suffix, count, sizes):
    table = pd.DataFrame({"path": [f"{n}.wav" for n in range(count)], "start": range(count)})
    table["end"] = table["start"] + 2
    table.loc[count - 1, "end"] = 1
    path = tmp_path / f"list.{suffix}"
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix}")(path, index=False)
    pieces = [piece.manifest for piece in list_pieces(path)]
    assert list(map(len, pieces)) == sizes
    pd.testing.assert_frame_equal(pd.concat(pieces, ignore_index=True), list_corpus(path).manifest)

    *good, (bad, _) = Collection([str(path)]).rows()
    assert [(each.start, row["path"]) for each, row in good] == [
        (n, f"{n}.wav") for n in range(count - 1)
    ]
    assert isinstance(bad, Unreadable)


def test_a_late_row_settles_the_decimal_mark_of_early_ones(tmp_path):
    lines = ["path\tstart", *["a.wav\t1,250"] * 12, "a.wav\t0,5"]
    (path := tmp_path / "list.tsv").write_text("\n".join(lines))
    assert [each.start for each in Collection([str(path)])] == [1.25] * 12 + [0.5]
