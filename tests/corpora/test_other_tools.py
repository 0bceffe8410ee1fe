"""What NeMo, SpeechBrain, Kaldi, Lhotse, Praat and Common Voice write."""

import json

import pytest
from manifests import lines, rows

from spoken_lid.corpora import check_corpus, list_corpus, read_corpus
from spoken_lid.errors import CorpusError


def test_nemo_manifests(put, tmp_path):
    train = [
        {"audio_filepath": "wav/a.flac", "offset": 1.25, "duration": 2.5, "label": "de"},
        {"audio_filepath": "wav/b.flac", "duration": 4, "label": "fr", "words": [{"w": "a"}]},
        {"audio_filepath": "wav/c.flac", "offset": 2, "duration": None, "label": "fr"},
    ]
    path = put("train_manifest.json", lines(*train))
    put("val_manifest.json", json.dumps([{"audio_filepath": "d.flac", "lang": "de"}], indent=2))
    assert rows(read_corpus(tmp_path), "language", "start", "end", "split") == [
        ("a.flac", "de", 1.25, 3.75, "train"),
        ("b.flac", "fr", 0, 4, "train"),
        ("c.flac", "fr", 2, None, "train"),
        ("d.flac", "de", None, None, "dev"),
    ]
    assert list(list_corpus(path).rows()) == train
    put(path.name, lines(*train)[:-9])
    with pytest.raises(CorpusError, match="line 3: expected one JSON object a line"):
        read_corpus(path)


def test_nemo_s_duration_needs_no_offset(put):
    durations = [2.5, 0, -1, None]
    items = [{"audio_filepath": "a.flac", "duration": each, "label": "de"} for each in durations]
    assert rows(read_corpus(put("m.json", lines(*items))), "end") == [
        ("a.flac", end) for end in (2.5, None, None, None)
    ]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("duration,start,stop", "0.5,4000,8000"),  # SpeechBrain counts samples
        ("duration,start,stop", "1.3,4000,8000"),  # and may give the whole file's duration
        ("duration,start,end", "0.5,500,1000"),
        ("duration,start,end", "0.5,0.5,"),
        ("start_sample,end_sample", "4000,8000"),
        ("start_ms,end_ms", "500,1000"),
        ("offset_ms,duration_ms", "500,500"),
        ("Start time (s),End time (s)", "0.5,1"),
        ("StartSec,Dur", "0.5,0.5"),
        ("onset,offset", "0.5,1"),
        ("Begin Time - ss.msec,End Time - ss.msec", "0.500,1.000"),
    ],
)
def test_a_stretch_in_any_unit(put, sound, header, cells):
    sound("a.wav", seconds=1.3)
    manifest = read_corpus(put("m.csv", f"wav,language,{header}\na.wav,de,{cells}\n"))
    assert rows(manifest, "start", "end") == [("a.wav", 0.5, 1.0)]


def test_spontaneous_speech(put, tmp_path):
    header = "client_id\taudio_file\ttranscription\tlanguage\tsplit\n"
    clips = {"de": ["a\t1.mp3", "b\t2.mp3", "c\t3.mp3"], "sv-SE": ["c\t4.mp3", "d\t5.mp3"]}
    for locale, own in clips.items():
        splits = zip(own, ["train", "unassigned", "test"], strict=False)
        text = "".join(f'{clip}\t"so\tWords\t{split}\n' for clip, split in splits)
        put(f"sps-corpus-3.0-{locale}/ss-corpus-{locale}.tsv", header + text)
        put(f"sps-corpus-3.0-{locale}/audios/1.mp3")
    manifest = read_corpus(tmp_path)
    assert manifest["path"][0] == str(tmp_path / "sps-corpus-3.0-de/audios/1.mp3")
    assert rows(manifest, "language", "speaker", "split") == [
        ("1.mp3", "de", "a", "train"),
        ("2.mp3", "de", "b", "train"),
        ("3.mp3", "de", "c", "test"),
        ("5.mp3", "sv-SE", "d", "train"),
    ]
    assert len(read_corpus(tmp_path, labelled=False)) == 5


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("flac -c -d -s a.flac", ("a.flac", -1, None, None)),
        ("/usr/bin/flac -cds 'R&B (1).flac'", ("R&B (1).flac", -1, None, None)),
        ("sox -V1 a.flac -t wav -r 16000 -b16 -c 1 -", ("a.flac", -1, None, None)),
        ("sox -t sph a.sph -t wav - remix 2 rate -v 8k trim 1 2", ("a.sph", 1, 1, 3)),
        ("sox a.wav --type=wav - trim 1:00 =61.5", ("a.wav", -1, 60, 61.5)),
        ("ffmpeg -v 8 -i a.m4a -f wav -acodec pcm_s16le - 2>/dev/null", ("a.m4a", -1, None, None)),
        ("ffmpeg -y -ss 10 -t 5 -i a.mp3 -ss 1 -f wav pipe:1", ("a.mp3", -1, 11, 15)),
        ("ffmpeg -i a.mp3 -ss 0:10 -to 12 -map_channel 0.0.1 -", ("a.mp3", 1, 10, 12)),
        ("sph2pipe -f wav -t 5:9 a.sph | sox -t wav - -t wav - trim 1", ("a.sph", -1, 6, 9)),
    ],
)
def test_a_pipe_with_one_input(put, tmp_path, command, expected):
    put("wav.scp", f"u {command} |\n"), put("utt2lang", "u de\n")
    assert rows(read_corpus(tmp_path), "channel", "start", "end") == [expected]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sox -t wav a.wav -t wav - speed 0.9", "'speed 0.9' is not understood"),
        ("sox a.wav -t wav - trim 8000s", "'8000s' is not understood"),
        ("sox -t raw -r 8000 a.raw -t wav -", "'-t raw' is not understood"),
        ("sox a.wav b.wav -t wav -", "it does not read one file"),
        ("sox -m a.wav b.wav -t wav -", "'-m' is not understood"),
        ("flac -cd --skip=100 a.flac", "'--skip=100' is not understood"),
        ("ffmpeg -i a.wav -i b.wav -f wav -", "we expected ffmpeg"),
        ("ffmpeg -i a.mkv -map 0:a:1 -f wav -", "'-map 0:a:1' is not understood"),
        ("ffmpeg -i a.wav -af atempo=2 -f wav -", "'-af atempo=2' is not understood"),
        ("sox $DATA/a.wav -t wav -", "it needs a shell"),
    ],
)
def test_a_pipe_that_may_change_the_audio_is_refused(put, tmp_path, command, reason):
    put("wav.scp", f"u {command} |\nv a.wav\n"), put("utt2lang", "u de\nv de\n")
    with pytest.raises(CorpusError, match=f"entry u: .* is not run, and {reason}"):
        read_corpus(tmp_path)
    assert [reason in fault for fault in list_corpus(tmp_path).manifest["fault"]] == [True, False]


@pytest.fixture
def lhotse_corpus(sound):
    """Two calls, and a supervision on each one's second side. One person speaks in both."""
    lhotse = pytest.importorskip("lhotse")
    paths = [sound(f"{name}.flac", seconds=3, channels=2) for name in "ab"]
    recordings = lhotse.RecordingSet.from_recordings(map(lhotse.Recording.from_file, paths))
    labels = {"channel": 1, "language": "de", "speaker": "anna", "text": "so"}
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(f"{name}-1", name, 1.0, 1.5, **labels) for name in "ab"
    )
    return lhotse, recordings, supervisions


def test_lhotse_s_own_export_to_kaldi(lhotse_corpus, tmp_path):
    lhotse, recordings, supervisions = lhotse_corpus
    lhotse.kaldi.export_to_kaldi(recordings, supervisions, tmp_path / "kaldi")
    found = rows(read_corpus(tmp_path / "kaldi"), "language", "channel", "start", "end")
    assert found == [("a.flac", "de", 1, 1, 2.5), ("b.flac", "de", 1, 1, 2.5)]


def test_only_common_voice_s_leaks_are_mended_in_lhotse(lhotse_corpus, tmp_path):
    lhotse, recordings, supervisions = lhotse_corpus
    for prefix in ("cv-de", "mine"):
        (tmp_path / prefix).mkdir()
        for name, split in zip("ab", ("train", "test"), strict=True):
            path = f"{tmp_path}/{prefix}/{prefix}_{{}}_{split}.jsonl.gz"
            recordings.to_file(path.format("recordings"))
            own = lhotse.SupervisionSet.from_segments([supervisions[f"{name}-1"]])
            own.to_file(path.format("supervisions"))
    assert rows(read_corpus(tmp_path / "cv-de"), "split") == [("b.flac", "test")]
    with pytest.raises(CorpusError, match="speakers on both sides of a split: anna"):
        check_corpus(read_corpus(tmp_path / "mine")).raise_if_fatal()


def test_without_labels_each_lhotse_item_is_a_row(lhotse_corpus, tmp_path):
    lhotse, recordings, supervisions = lhotse_corpus
    recordings.to_file(tmp_path / "recordings.jsonl")
    whole = rows(read_corpus(tmp_path / "recordings.jsonl", labelled=False), "channel", "end")
    assert whole == [("a.flac", -1, 3), ("b.flac", -1, 3)]
    first, second = lhotse.CutSet.from_manifests(recordings, supervisions)
    cuts = [first.truncate(offset=0.5, duration=1), second.drop_supervisions().perturb_speed(1.25)]
    lhotse.CutSet.from_cuts(cuts).to_file(tmp_path / "cuts.jsonl.gz")
    listing = list_corpus(tmp_path / "cuts.jsonl.gz")
    expected = [("a.flac", "de", 0.5, 1.5), ("b.flac", "", 0, 3)]
    assert rows(listing.manifest, "language", "start", "end") == expected
    assert [cut.id for cut in lhotse.CutSet.from_dicts(listing.rows())] == [c.id for c in cuts]


def textgrid(tier, *intervals):
    head = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = -1", "xmax = 3"]
    head += ["tiers? <exists>", "size = 2", "item []:", "item [1]:", 'class = "TextTier"']
    head += ['name = "tones"', "xmin = -1", "xmax = 3", "points: size = 1", "points [1]:"]
    head += ["number = 1 ! 2 comments", 'mark = "a ""b"" !\n3 "', "item [2]:"]
    head += ['class = "IntervalTier"', f'name = "{tier}"', "xmin = -1", "xmax = 3"]
    body = [f'intervals [1]:\nxmin = {a} \nxmax = {b} \ntext = "{x}" ' for a, b, x in intervals]
    return "\n".join([*head, f"intervals: size = {len(intervals)}", *body, ""])


def test_textgrid_times_are_read_as_written(put, sound):
    sound("a.wav", seconds=3)
    spans = [(-1, -0.5, "es"), (-0.5, "6.25e-05", "fr"), ("6.25e-05", 3, "de")]
    manifest = read_corpus(put("a.TextGrid", textgrid("language", *spans)))
    expected = [("a.wav", "fr", -0.5, 6.25e-05), ("a.wav", "de", 6.25e-05, 3)]
    assert rows(manifest, "language", "start", "end") == expected


def test_a_textgrid_is_read_in_each_encoding_that_praat_writes(put, tmp_path):
    put("de/a.wav"), put("fr/a.wav"), put("de/a.TextGrid", b"ooBinaryFile\x08TextGrid")
    put("fr/a.TextGrid", textgrid("words", (0, 1, "été")), "latin-1")
    assert read_corpus(tmp_path)["language"].tolist() == ["de", "fr"]
    for encoding in ("latin-1", "utf-8", "utf-16"):
        path = put("fr/a.TextGrid", textgrid("language@Zoë", (0, 1, "français")), encoding)
        assert read_corpus(path).loc[0, ["language", "speaker"]].tolist() == ["français", "Zoë"]
