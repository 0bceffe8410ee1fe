"""A damaged file gives a manifest or a one-line error, and never another exception."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.audio import Recording
from spoken_lid.corpora import check_corpus, list_corpus, read_corpus
from spoken_lid.corpora.manifest import COLUMNS
from spoken_lid.errors import CorpusError
from spoken_lid.formats.labels import read_labels
from spoken_lid.formats.timelines import format_timeline

SOURCE = '{"id":"r","sources":[{"type":"file","channels":[0,1],"source":"a.wav"}]}'
SPOKEN = '{"id":"u","recording_id":"r","start":1,"duration":2,"channel":1,"language":"x"}'
CORPORA = {
    "manifest": {
        "corpus.csv": 'path,language,split,channel,start,end\n"a",x,dev,1,0:01,2.5\nb,y\n'
    },
    "common voice": {"x/train.tsv": "client_id\tpath\tsentence\tlocale\ns\ta.mp3\thi\tx\n"},
    "fleurs": {"x/dev.tsv": "1\t2.wav\ta\ta\ta |\t9\tMALE\n"},
    "spontaneous": {"ss-corpus-de.tsv": "client_id\taudio_file\tsplit\ns\ta.mp3\tdev\n"},
    "nemo": {"train.json": '{"audio_filepath":"a.wav","offset":1,"duration":2.5,"label":"x"}\n'},
    "speechbrain": {"train.csv": "wav,duration,start,stop,lang\na.wav,1.0,8000,16000,x\n"},
    "pipes": {
        "wav.scp": "u ffmpeg -ss 1 -i a.wav -t 2 - | sox - -t wav - remix 1 trim 0 =1 |\n",
        "utt2lang": "u x\n",
    },
    "kaldi": {
        "wav.scp": "r sph2pipe -c 1 -t 0:4 a.sph |\nq b.wav\n",
        "segments": "u r 1.0 2.0 1\nv q 0 -1\n",
        "utt2lang": "u x.y\nv z\n",
    },
    "lhotse": {"recordings.jsonl": SOURCE, "supervisions.jsonl": SPOKEN},
    "cuts": {
        "cuts.json": f'[{{"start":1,"duration":9,"recording":{SOURCE},"supervisions":[{SPOKEN}]}}]'
    },
    "textgrid": {"a.TextGrid": format_timeline([(1, 2, "x")], "textgrid")},
    "elan": {"a.eaf": None},
    "lre96": {"30/seg_lang.ndx": "0069 english.am.south\n"},
    "lre03": {"LID03_KEY.v3": "lid00007 Tamil ta_6001 A1 30 1 F x CFRND\n"},
    "lre05": {"lid05e_key_v2.txt": "lid00011 English Indian IE02 A 1 30 OHSU F NA NA\n"},
}
AUDIO = {
    "manifest": "a|b",
    "common voice": "x/clips/a.mp3",
    "spontaneous": "audios/a.mp3",
    "fleurs": "x/dev/2.wav",
    "kaldi": "a.sph|b.wav",
    "lre96": "30/0069.sph",
    "lre03": "lid00007.sph",
    "lre05": "lid00011.sph",
}
LABELS = {
    "a.mlf": '#!MLF!#\n"*/a.rec"\n0 100000 a-b+c -1.5\n100000 300000 d\n.\n',
    "a.ctm": "a A 0.0 0.1 x 0.9\na B * * <ALT>\n",
    "a.lab": "0 x\n100000 y\n///\n",
}
PIECES = [*" \t\n\r\"',;:|./-~<>[]{}#=\0", "", "nan", "1e999", "9" * 400, "-1", "null", "é", ".."]
EDITS = st.lists(
    st.tuples(st.integers(0, 2000), st.sampled_from([0, 0, 1, 2, 5, 999]), st.sampled_from(PIECES)),
    min_size=1,
    max_size=3,
)


def damaged(text, edits):
    for position, length, piece in edits:
        at = position % (len(text) + 1)
        text = text[:at] + piece + text[at + length :]
    return text


@pytest.fixture(scope="module")
def build(tmp_path_factory, eaf):
    """Write a layout's files, one of them with edits, beside the audio that they name."""
    store, rng = tmp_path_factory.mktemp("audio"), np.random.default_rng(0)
    for number in range(2):
        soundfile.write(store / f"{number}.wav", rng.uniform(-0.1, 0.1, (40000, 2)), 8000)

    def build(layout, edits=(), victim=0):
        folder = tmp_path_factory.mktemp("fuzz")
        for number, (name, text) in enumerate(CORPORA[layout].items()):
            own_edits = edits if number == victim % len(CORPORA[layout]) else []
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            (folder / name).write_text(damaged(eaf if text is None else text, own_edits), "utf-8")
        for number, name in enumerate(AUDIO.get(layout, "a.wav").split("|")):
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            (folder / name).symlink_to(store / f"{number}.wav")
        return folder

    return build


@pytest.mark.parametrize("layout", CORPORA)
def test_the_undamaged_corpus_is_all_usable(build, layout):
    report = check_corpus(read_corpus(build(layout)), training=False)
    assert (report.problems, len(report.unusable)) == ([], 0)


@pytest.mark.parametrize("layout", CORPORA)
@given(edits=EDITS, victim=st.integers(0, 5))
def test_a_damaged_corpus(build, layout, edits, victim):
    try:
        listing = list_corpus(build(layout, edits, victim), labelled=victim < 4)
    except CorpusError as error:
        assert "\n" not in str(error)
        return
    manifest = listing.manifest
    assert list(manifest)[: len(COLUMNS)] == list(COLUMNS)
    if victim >= 4:
        assert len(list(listing.rows())) == len(manifest)
        return
    assert (manifest["language"] != "").all()
    assert not (manifest["end"] <= manifest["start"]).any()
    if victim == 0 and (report := check_corpus(manifest, training=False)).ok:
        # Whatever the checks let through can be heard.
        assert all(next(one.blocks()) for one in Recording.from_manifest(report.usable))


@pytest.mark.parametrize("name", LABELS)
@given(edits=EDITS)
def test_a_damaged_label_file(tmp_path_factory, name, edits):
    path = tmp_path_factory.mktemp("fuzz") / name
    path.write_text(damaged(LABELS[name], edits), "utf-8")
    try:
        strings = read_labels(path)
    except CorpusError as error:
        assert "\n" not in str(error)
    else:
        for phones in strings.values():
            assert phones.times is None or phones.times.shape == (len(phones.labels), 2)
