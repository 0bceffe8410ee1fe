import pytest

from spoken_lid.corpora import check_corpus, read_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

SOUND_ROWS = [f"{x}{n}.wav,{x},{x}{n % 5},train" for x in ("de", "en") for n in range(10)]


@pytest.fixture
def corpus(put, sound):
    """Twenty good clips of 1.5 s, and any further rows of the manifest."""
    for row in SOUND_ROWS:
        sound(row.split(",")[0], seconds=1.5)

    def corpus(*rows):
        header = "path,language,speaker,split,channel,start,end,recording,phones"
        return read_corpus(put("m.csv", "\n".join([header, *SOUND_ROWS, *rows])))

    return corpus


def test_a_sound_corpus_is_summed_up(corpus, sound):
    sound("t.wav", seconds=9)
    report = check_corpus(corpus("t.wav,de,t,test,,3,").assign(speech_seconds=1.2))
    assert report.table.round(6).to_numpy().tolist() == [
        ["de", "train", 10, 0.25, 0.2, 5],
        ["de", "test", 1, 0.1, 0.02, 1],
        ["en", "train", 10, 0.25, 0.2, 5],
    ]
    assert report.ok
    assert len(report.usable) == 21
    assert str(report).endswith("No problems found.")


def test_unreadable_files_are_skipped_and_listed_up_to_a_share(corpus, put):
    put("empty.wav"), put("text.wav", "not audio at all " * 9)
    manifest = corpus("gone.wav,de", "empty.wav,de", "text.wav,en", "de0.wav,de,de0,,,90")
    manifest.index += 100
    settings = CorpusSettings(max_skipped_share=0.25)
    report = check_corpus(manifest, settings, unreadable={101: "truncated"})
    assert report.ok
    assert list(report.unusable.index) == [101, 120, 121, 122, 123]
    assert len(report.usable) == 19
    assert "gone.wav: no such file" in str(report)
    with pytest.raises(CorpusError, match=r"4 of 24 recordings.*max_skipped_share, now 0\.1"):
        check_corpus(manifest).raise_if_fatal()


def test_copies_within_a_split_are_used_once_or_share_a_fold(corpus, sound):
    sound("copy.flac", seconds=1.5, like="de0.wav"), sound("other.wav", seconds=1.5, like="en0.wav")
    report = check_corpus(corpus("copy.flac,de,q", "other.wav,de,r", "copy.flac,de,q,,,0,1"))
    assert report.ok
    assert list(report.unusable.index) == [10, 20, 21]
    assert report.unusable["reason"][20].endswith("de0.wav")
    assert "different languages" in report.unusable["reason"][10]
    assert report.usable["recording"][22] == report.usable["recording"][0]


def test_a_retagged_mp3_is_a_copy(corpus, sound, put):
    put("b.mp3", sound("a.mp3", seconds=3).read_bytes() + b"TAG" + bytes(125))
    with pytest.raises(CorpusError, match=r"a\.mp3 \(train\) = .*b\.mp3 \(test\)"):
        check_corpus(corpus("a.mp3,de,p", "b.mp3,de,q,test")).raise_if_fatal()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["copy.flac,de,q,test"], r"duplicate audio.*de0\.wav \(train\) = .*copy\.flac \(test\)"),
        (["t.wav,de,p,train,,0,.6,one", "t.wav,de,q,test,,.5,1,two"], "duplicate audio"),
        (["t.wav,de,en3,test"], r"en3 \(train, test\)"),
        (["t.wav,de,q,train,1"], "has no channel 1; channels count from 0"),
        (["t.wav,de,q,dev"], "the dev split has no en.*merge_dev"),
        (["gone.wav,fr"], "no training audio is usable for fr"),
        (["t.wav,de,q,,,,,,gone.lab"], r"gone\.lab does not exist"),
    ],
)
def test_what_stops_training(corpus, sound, rows, message):
    sound("copy.flac", seconds=1.5, like="de0.wav"), sound("t.wav")
    report = check_corpus(corpus(*rows))
    assert not report.ok
    with pytest.raises(CorpusError, match=message):
        report.raise_if_fatal()


def test_one_language_can_be_scored_but_not_trained(corpus):
    manifest = corpus()[:10]
    assert check_corpus(manifest, training=False).problems == []
    with pytest.raises(CorpusError, match="two languages or more, and the train split has only de"):
        check_corpus(manifest).raise_if_fatal()


def test_what_only_warns(corpus, sound):
    sound("f1.wav", rate=16000), sound("f2.wav", rate=16000), sound("r.wav")
    manifest = corpus("f1.wav,fr,f", "f2.wav,fr,f", "r.wav,ru,r,test,,0,5")
    report = check_corpus(manifest.assign(speech_seconds=[0] + [1] * 22))
    assert report.ok
    assert list(report.unusable["reason"]) == ["no speech"]
    for warning in (
        "only one speaker in fr",
        "8000 Hz is 100% of de and 0% of fr",
        "ru never trained",
        "run past the end",
    ):
        assert warning in str(report)


def test_a_corpus_with_nothing_readable_still_gets_a_report(put):
    report = check_corpus(read_corpus(put("m.csv", "path,language\na.wav,x\nb.wav,y\n")))
    assert "Error: 2 of 2 recordings cannot be read" in str(report)
