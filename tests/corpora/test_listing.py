"""Corpora without labels, and the input's own rows."""

import pytest
from manifests import rows

from spoken_lid.corpora import has_layout, list_corpus, read_corpus
from spoken_lid.errors import CorpusError


def test_every_row_of_a_table_stays_as_it_was_typed(put):
    header = ["", "File Name", "Split", "Start", "End", "Notes: what we heard"]
    body = [
        ["0", "b.wav", "other", "1,5", "2", "007"],
        ["1", "", "test", "", "", "lost"],
        ["2", "https://example.org/a.wav", "", "", "", ""],
        ["3", "a.wav", "test", "2", "2", ""],
        ["4", "b.wav", "", "", "", ""],
    ]
    path = put("m.csv", "Tapes\n" + "\n".join(map(";".join, [header, *body])))
    listing = list_corpus(path)
    assert (listing.kind, listing.columns, listing.path_column) == ("text", header, "File Name")
    assert [list(row.values()) for row in listing.rows()] == body
    assert [fault.partition(", ")[2][:36] for fault in listing.manifest["fault"]] == [
        "",
        "line 4: path '' is empty; fill it in",
        "line 5: path 'https://example.org/a.",
        "line 6: end '2' does not come after ",
        "",
    ]
    assert [recording.start for recording in listing.recordings()] == [1.5, None, None, 2, None]
    with pytest.raises(CorpusError, match="no column named 'language'"):
        read_corpus(path)


def test_a_list_of_paths_alone(put):
    listing = list_corpus(put("m.csv", "path\nmy call.wav\nb.wav\n"))
    assert list(listing.rows()) == [{"path": "my call.wav"}, {"path": "b.wav"}]


def test_kaldi_needs_no_utt2lang_and_keeps_its_shortest_segments(put, tmp_path):
    put("a.wav"), put("wav.scp", "r a.wav\n"), put("segments", "z r 1 2\na r 0 0.05\n")
    path = str(tmp_path / "a.wav")
    assert has_layout(tmp_path)
    assert list(list_corpus(tmp_path / "wav.scp").rows()) == [
        {"path": path, "start": a, "end": b, "utterance": name}
        for a, b, name in [(1, 2, "z"), (0, 0.05, "a")]
    ]


def test_one_common_voice_table_keeps_its_own_columns(put, tmp_path):
    listing = list_corpus(put("nl/other.tsv", 'client_id\tpath\tsentence\ns\t1.mp3\t"Ja"\n'))
    assert list(listing.rows()) == [{"client_id": "s", "path": "1.mp3", "sentence": '"Ja"'}]
    assert listing.manifest["path"][0] == str(tmp_path / "nl/clips/1.mp3")


def test_a_folder_lists_loose_files_and_what_cannot_be_read(put, tmp_path, eaf):
    put("de/a.wav"), put("loose.wav"), put("de/a.eaf", eaf)
    assert rows(list_corpus(tmp_path).manifest, "language") == [("a.wav", "de"), ("loose.wav", "")]
    put("2019/b.wav")
    (tmp_path / "drive").symlink_to(tmp_path / "unplugged")
    listing = list_corpus(tmp_path)
    assert not has_layout(tmp_path)
    assert [name for name, fault in rows(listing.manifest, "fault") if fault] == ["drive"]
    assert len(listing.manifest) == 4


def test_audio_that_a_folder_s_table_leaves_out_is_named(put, tmp_path, caplog):
    put("a.wav"), put("new.wav"), put("metadata.csv", "file_name\na.wav\n")
    assert len(list_corpus(tmp_path).manifest) == 1
    assert "leaves out" in caplog.text
    assert "new.wav" in caplog.text
