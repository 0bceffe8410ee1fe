import gzip
import math
import unicodedata
from pathlib import Path

import pytest
from manifests import lines, rows
from praatio import textgrid

from spoken_lid.corpora import read_corpus
from spoken_lid.corpora.manifest import COLUMNS, class_labels, target_labels
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings


def test_a_manifest_as_typed_in_a_spreadsheet(put, tmp_path):
    put("clips/" + unicodedata.normalize("NFD", "é.wav"))
    text = (
        "My corpus;;;\r\nFile;Language ;Speaker ID;Sex;Split;Channel;Start;End;Notes\r\n"
        "clips\\a.wav;English;0069;F;Training;B;1,5;1:02,5;007\r\n;;;\r\n"
        "clips/é.wav;ｅnglish. ;NA;Male;VAL;NA;NA;NaN;\r\n"
        f"{tmp_path}/c.wav;no;nan;other;;0;;2;\r\n"
    )
    manifest = read_corpus(put("m.csv", text, "utf-8-sig"))
    assert list(manifest) == [*COLUMNS, "notes"]
    assert manifest["path"][0] == manifest["recording"][0] == str(tmp_path / "clips/a.wav")
    assert Path(manifest["path"][1]).exists()
    assert [row[1:] for row in rows(manifest, "language", "speaker", "gender", "split")] == [
        ("English", "0069", "female", "train"),
        ("English", "NA", "male", "dev"),
        ("no", "nan", "", "train"),
    ]
    assert [row[1:] for row in rows(manifest, "channel", "start", "end", "notes")] == [
        (1, 1.5, 62.5, "007"),
        (-1, None, None, ""),
        (0, None, 2.0, ""),
    ]


def test_a_measured_duration_is_not_a_nominal_one(put):
    measured = read_corpus(put("m.csv", "path,language,start,duration\na,x,1,3\nb,x,2,4.5\n"))
    assert rows(measured, "duration", "end") == [("a", "", 4.0), ("b", "", 6.5)]
    nominal = read_corpus(put("m.csv", "path,language,duration\na,x,30s\nb,x,3.0\n"))
    assert list(nominal["duration"]) == ["30", "3"]


def test_a_phones_cell_that_names_a_file_becomes_absolute(put, tmp_path):
    manifest = read_corpus(put("m.csv", "path,language,phones\na,x,p a t\nb,x,lab\\b.lab\n"))
    assert list(manifest["phones"]) == ["p a t", str(tmp_path / "lab/b.lab")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.wav,,,,,", "line 2: language '' is empty"),
        ("a.wav,en,trian,,,", "line 2: split 'trian' is unknown"),
        ("a.wav,en,,1.5,,", "line 2: channel '1.5'"),
        ("a.wav,en,,,5,2", "line 2: end '2' does not come after"),
        ("a.wav,en,,,-1,2", "line 2: start '-1'"),
        ("sox a.mp3 -t wav - |,en,,,,", "'sox a.mp3.*is a command"),
        ("", "lists no labelled recordings"),
    ],
)
def test_a_wrong_cell_is_named(put, row, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(put("m.csv", f"path,language,split,channel,start,end\n{row}\n"))


def test_dialect_names_are_qualified_only_where_they_collide(put):
    pairs = "en,north\nzh,North\nen,scots\nde,\nde,nl\nnl,\nfr,fr"
    text = "path,language,dialect\n" + "".join(f"a,{pair}\n" for pair in pairs.split())
    manifest = read_corpus(put("m.csv", text))
    expected = ["en (north)", "zh (north)", "scots", "de", "de (nl)", "nl", "fr"]
    assert list(class_labels(manifest)) == list(target_labels(manifest, "dialect")) == expected
    assert list(target_labels(manifest, "language")) == list(manifest["language"])


def test_a_folder_per_language(put, tmp_path):
    kept = ["no/a.WAV", "tr/clips/b.mp3", "en/anna/female/c.flac", "en/en_0001.wav"]
    litter = ["no/notes.txt", "no/._a.wav", ".git/x.wav", "__MACOSX/no/z.wav", "loose.wav"]
    for name in [*kept, *litter, "cache/CACHEDIR.TAG", "cache/y.wav"]:
        put(name)
    (tmp_path / "no/circle").symlink_to(tmp_path)
    assert rows(read_corpus(tmp_path), "language", "speaker", "gender", "split") == [
        ("c.flac", "en", "anna", "female", "train"),
        ("en_0001.wav", "en", "", "", "train"),
        ("a.WAV", "no", "", "", "train"),
        ("b.mp3", "tr", "", "", "train"),
    ]
    by_dialect = read_corpus(tmp_path, CorpusSettings(subfolders="dialect"))
    assert rows(by_dialect, "dialect", "speaker")[0] == ("c.flac", "anna", "")


def test_split_folders_above_or_below_the_languages(put, tmp_path):
    for name in ("Test/cal/a.wav", "tr/test/b.wav", "train/val/c.wav", "val/tr/d.wav"):
        put(name)
    assert rows(read_corpus(tmp_path), "language", "split") == [
        ("a.wav", "cal", "test"),
        ("b.wav", "tr", "test"),
        ("c.wav", "val", "train"),
        ("d.wav", "tr", "dev"),
    ]


def test_a_folder_s_own_manifests_outrank_its_subfolders(put, tmp_path):
    put("x/a.wav"), put("x/b.wav"), put("metadata.csv", "path,text\nx/a.wav,hello\n")
    assert set(read_corpus(tmp_path)["language"]) == {"x"}
    put("train.csv", "path,language\nx/a.wav,en\n"), put("test.csv", "path,language\nx/b.wav,de\n")
    expected = [("b.wav", "de", "test"), ("a.wav", "en", "train")]
    assert rows(read_corpus(tmp_path), "language", "split") == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.wav", "not in a folder per language"), ("et.zip", "unpack"), ("a.txt", "no audio files")],
)
def test_a_folder_that_is_no_corpus_says_why(put, tmp_path, name, message):
    put(name)
    with pytest.raises(CorpusError, match=message):
        read_corpus(tmp_path)
    with pytest.raises(CorpusError, match="there is no corpus at"):
        read_corpus(tmp_path / "absent")


def test_common_voice(put, tmp_path):
    header = "client_id\tpath\tsentence\tgender\tlocale\n"
    train = (
        's1\t1.mp3\t"Kom binnen\tmale_masculine\tnl\ns2\t2.mp3\tJa"\t\tnl\nboth\t3.mp3\tx\t\tnl\n'
    )
    put("cv/nl/train.tsv", header + train)
    put("cv/nl/validated.tsv", header + train + "s9\t9.mp3\tx\t\tnl\n")
    put("cv/sv-SE/test.tsv", "client_id\tpath\tsentence\nboth\t4\tx\n")
    put("cv/sv-SE/validated.tsv", "client_id\tpath\tsentence\nboth\t4\tx\ns5\t5\tx\n")
    manifest = read_corpus(tmp_path)
    assert manifest["path"][0] == str(tmp_path / "cv/nl/clips/1.mp3")
    assert rows(manifest, "language", "speaker", "gender", "split") == [
        ("1.mp3", "nl", "s1", "male", "train"),
        ("2.mp3", "nl", "s2", "", "train"),
        ("4.mp3", "sv-SE", "both", "", "test"),
        ("5.mp3", "sv-SE", "s5", "", "train"),
    ]


def test_fleurs_from_the_hub_and_from_lhotse(put, tmp_path):
    line = '12\t{}.wav\t"Good day.\tgood day\tg o o d |\t48000\t{}\n'
    put("data/cmn_hans_cn/train.tsv", line.format(1, "FEMALE") + line.format(2, "MALE"))
    put("metadata/es_419/dev.tsv", line.format(3, "OTHER"))
    with pytest.raises(CorpusError, match=r"unpack train\.tar\.gz"):
        read_corpus(tmp_path)
    names = [f"data/cmn_hans_cn/audio/train/{n}.wav" for n in (1, 2)] + ["es_419/dev/3.wav"]
    files = [str(put(name)) for name in names]
    manifest = read_corpus(tmp_path)
    assert list(manifest["path"]) == files
    assert rows(manifest, "language", "gender", "split") == [
        ("1.wav", "cmn_hans_cn", "female", "train"),
        ("2.wav", "cmn_hans_cn", "male", "train"),
        ("3.wav", "es_419", "", "dev"),
    ]


def test_voxlingua_groups_by_video_and_tests_on_dev(put, tmp_path):
    put("de/-x_YzAbCdEf__U__S0---0004.100-0015.000.wav")
    put("de/-x_YzAbCdEf__U__S12---0123.450-0131.220.wav")
    put("et/AbCdEfGhIjK__U__S1---0001.000-0005.000.wav")
    put("dev/et/AbCdEfGhIjK__U__S2---0011.000-0015.000.wav")
    assert [row[1:] for row in rows(read_corpus(tmp_path), "language", "speaker", "split")] == [
        ("de", "-x_YzAbCdEf", "train"),
        ("de", "-x_YzAbCdEf", "train"),
        ("et", "AbCdEfGhIjK", "test"),
    ]


def test_kaldi_directories(put, sound, tmp_path):
    sound("a b.wav"), sound("call.sph", channels=2), sound("mono.sph")
    put(
        "data/train/wav.scp",
        "A a b.wav\nB /opt/sph2pipe -f wav -p -c 2 -s 800:7200 call.sph |\n"
        "C sph2pipe -c 2 -t 0.25: mono.sph|\n",
    )
    put("data/train/segments", "u1 A 0.5 -1 1\nu2 B 0.2 -1\nu3 C 0 0.5\ntiny A 0 0.05\n")
    put("data/train/utt2lang", "u1 no\r\nu2 chinese.mandarin.taiwan\r\nu3 no\r\n")
    put("data/train/utt2spk", "u1 0069\nu2 s\nu3 s\n"), put("data/train/spk2gender", "s f\n")
    put("data/lre07_test/wav.scp", "t t.wav\n"), put("data/lre07_test/utt2lang", "t no\n")
    put("data/lre07_test/utt2spk", "t no\n")
    put("data/train/split2/1/wav.scp", "A x.wav\n"), put("data/train/split2/1/utt2lang", "A no\n")
    manifest = read_corpus(tmp_path / "data")
    assert manifest["path"][1] == str(tmp_path / "a b.wav")
    assert rows(manifest, "split", "language", "dialect", "speaker", "gender") == [
        ("t.wav", "test", "no", "", "", ""),
        ("a b.wav", "train", "no", "", "0069", ""),
        ("call.sph", "train", "chinese", "chinese.mandarin.taiwan", "s", "female"),
        ("mono.sph", "train", "no", "", "s", "female"),
    ]
    assert list(manifest["channel"]) == [-1, 1, 1, -1]
    assert list(manifest["start"][1:]) == pytest.approx([0.5, 0.3, 0.25])
    assert list(manifest["end"][1:]) == pytest.approx([math.nan, 0.9, 0.75], nan_ok=True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("touch {} |", "command 'touch' is not run"),
        ("sph2pipe a.sph | tee {} |", "command 'tee' is not run"),
        ("sph2pipe a.sph > {} |", "is not run"),
        ("sph2pipe a.sph {} |", "expected sph2pipe"),
    ],
)
def test_a_command_is_refused_by_name_and_never_run(put, tmp_path, command, message):
    put("wav.scp", f"u {command.format(tmp_path / 'ran')}\n"), put("utt2lang", "u en\n")
    with pytest.raises(CorpusError, match=f"entry u: .*{message}"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()


def recording(name, *sources):
    return {"id": name, "sources": [{"type": t, "channels": c, "source": s} for t, c, s in sources]}


def supervision(name, channel, language, start=5.0):
    labels = {"channel": channel, "language": language, "speaker": f"s{channel}"}
    return {"id": "u", "recording_id": name, "start": start, "duration": 30.0, **labels}


def test_lhotse_supervisions(put, tmp_path):
    stereo = recording("r1", ("file", [0, 1], "a.flac"))
    two_files = recording("r2", ("file", [0], "l.wav"), ("command", [1], "sph2pipe -c 2 r.sph"))
    put("x_recordings_dev.jsonl.gz", gzip.compress(lines(stereo, two_files)))
    spoken = [("r1", 1, "Tamil"), ("r1", [0, 1], "no"), ("r2", 0, "no"), ("r2", 1, "no")]
    text = lines(*(supervision(*item) for item in spoken), supervision("r1", 0, None))
    put("x_supervisions_dev.jsonl.gz", gzip.compress(text))
    manifest = read_corpus(tmp_path)
    assert rows(manifest, "language", "channel", "start", "end", "split") == [
        ("a.flac", "Tamil", 1, 5, 35, "dev"),
        ("a.flac", "no", -1, 5, 35, "dev"),
        ("l.wav", "no", -1, 5, 35, "dev"),
        ("r.sph", "no", 1, 5, 35, "dev"),
    ]
    assert manifest["recording"][2] == manifest["recording"][3]
    assert len(read_corpus(tmp_path / "x_recordings_dev.jsonl.gz")) == 4


def test_lhotse_cuts_count_from_the_cut(put):
    cut = {"id": "c", "start": 100.0, "duration": 20.0, "supervisions": [supervision("r", 0, "de")]}
    path = put("cuts.jsonl", lines(cut | {"recording": recording("r", ("file", [0], "a.wav"))}))
    assert rows(read_corpus(path), "start", "end") == [("a.wav", 105, 120)]
    put("cuts.jsonl", lines(cut | {"recording": recording("r", ("command", [0], "curl a"))}))
    with pytest.raises(CorpusError, match="'curl' is not run"):
        read_corpus(path)


def test_elan_language_tiers(put, tmp_path, eaf):
    put("media/día 1.wav"), put("notes/talk.eaf", eaf)
    assert rows(read_corpus(tmp_path), "language", "speaker", "start", "end") == [
        ("día 1.wav", "Quechua", "Ana", 1.5, 3.0),
        ("día 1.wav", "Spanish", "B", 3.0, 4.5),
    ]
    chosen = read_corpus(tmp_path, CorpusSettings(tier="words"))
    assert list(chosen["language"]) == ["allin"]
    with pytest.raises(CorpusError, match=r"corpus\.tier.*lang@A"):
        read_corpus(tmp_path, CorpusSettings(tier="code"))


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrid_language_tiers(put, tmp_path, form, encoding):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0, 1, "hei")], 0, 9))
    grid.addTier(textgrid.IntervalTier("Language", [(1, 2.5, "Sámi"), (4, 6, "no")], 0, 9))
    path = put("a.TextGrid")
    grid.save(str(path), form, includeBlankSpaces=True)
    put("a.TextGrid", path.read_text("utf-8").replace("\n", "\r\n"), encoding), put("a.WAV")
    expected = [("a.WAV", "Sámi", 1, 2.5), ("a.WAV", "no", 4, 6)]
    assert rows(read_corpus(path), "language", "start", "end") == expected
    assert rows(read_corpus(tmp_path), "language", "start", "end") == expected
    put("a.TextGrid", path.read_text(encoding).partition('"no"')[0] + '"no"\n')
    with pytest.raises(CorpusError, match="cut short"):
        read_corpus(path)


def test_transcripts_beside_sorted_audio_leave_it_a_folder_per_language(put, tmp_path, eaf):
    put("qu/a.wav"), put("qu/a.eaf", eaf.replace("lang@", "gloss@")), put("es/b.wav")
    assert rows(read_corpus(tmp_path), "language") == [("b.wav", "es"), ("a.wav", "qu")]
