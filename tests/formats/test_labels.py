import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats.labels import (
    LabelIndex,
    LabelKey,
    PhoneString,
    format_ctm,
    format_mlf,
    format_rec,
    parse_phones,
    read_labels,
)
from spoken_lid.formats.timelines import format_timeline

SAME_PHONES = {
    "a.rec": "0 1200000 pau -31.5\r\n1200000 1900000 a: -12.25 word\r\n///\r\n0 1900000 x\r\n",
    "a.lab": "0.000000\t0.120000\tpau\n0,120000\t0,190000\ta:\n",
    "a.mlf": '#!MLF!#\n"*/a.rec"\n0 1200000 pau\n1200000 1900000 a:\n.\n',
    "a.ctm": ";; comment\na A 0.12 0.07 a: 0.93\n\na A 0.00 0.12 pau\n",
    "alternatives.ctm": "a 1 0 .12 pau\na 1 * * <ALT_BEGIN>\na 1 .12 .07 a:\na 1 * * <ALT>\n"
    "a 1 .12 .07 e\na 1 * * <ALT_END>\n",
}


@pytest.mark.parametrize("name", SAME_PHONES)
def test_each_format_gives_the_same_phones(put, name):
    phones = LabelIndex(put(name, SAME_PHONES[name], "utf-8-sig")).find("/audio/A.SPH")
    assert phones.labels == ["pau", "a:"]
    np.testing.assert_allclose(phones.times, [[0, 0.12], [0.12, 0.19]])


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("sil\nsil-a+b\na-b+sil\nb+c\n", ["sil", "a", "b", "b"]),
        ("k_B\na_I\nt_E\na_S\n", ["k", "a", "t", "a"]),
        ("t_S\nə-\nh_\n", ["t_S", "ə-", "h_"]),
        ("12 -3.5\n7\n", ["12", "7"]),
    ],
)
def test_contexts_and_positions_go_but_phone_names_stay(put, text, labels):
    (phones,) = read_labels(put("a.lab", text)).values()
    assert (phones.labels, phones.times) == (labels, None)


def test_brno_s_own_files_are_read(shared):
    path = shared / "phnrec/golden/es.CZ.rec"
    (phones,) = read_labels(path).values()
    fields = [line.split() for line in path.read_text().splitlines()]
    expected = [f"{int(start)} {int(end)} {label}" for start, end, label, _ in fields]
    assert format_rec(phones).splitlines() == expected


def test_folders_settle_a_shared_stem(put, tmp_path):
    put("lab/en/1.lab", "e"), put("lab/de/1.lab", "d"), put("lab/de/2.5.lab", "two")
    index = LabelIndex(tmp_path / "lab")
    assert index.find("/corpus/de/1.wav").labels == ["d"]
    assert index.find("/corpus/en/clips/1.wav").labels == ["e"]
    assert index.find("/elsewhere/2.5.wav").labels == ["two"]
    assert index.find("/corpus/de/3.wav") is None
    with pytest.raises(CorpusError, match="2 phone strings fit"):
        index.find("/corpus/fr/1.wav")


def test_labels_are_not_lent_to_a_namesake_in_another_folder(put):
    index = LabelIndex(put("a.mlf", '#!MLF!#\n"*/en/1.lab"\ne\n.\n"*/de/2.lab"\nd\n.\n'))
    assert index.find("/corpus/de/1.wav") is None


@pytest.mark.parametrize("sides", ["AB", "12", "01"])
def test_the_channel_picks_a_side(put, sides):
    index = LabelIndex(put("a.ctm", f"c {sides[0]} 0 1 left\nc {sides[1]} 0 1 right\n"))
    assert [index.find("c.sph", side).labels for side in (0, 1)] == [["left"], ["right"]]
    with pytest.raises(CorpusError, match="channel column"):
        index.find("c.sph", -1)


def test_a_phones_cell(put):
    assert parse_phones(" p a  t").labels == ["p", "a", "t"]
    assert parse_phones("") is None
    assert parse_phones(str(put("other.lab", "x")), "a.wav").labels == ["x"]
    mlf = str(put("a.mlf", SAME_PHONES["a.mlf"]))
    assert parse_phones(mlf, "a.wav", -1).labels == ["pau", "a:"]
    with pytest.raises(CorpusError, match=r"no labels for b\.wav"):
        parse_phones(mlf, "b.wav")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.mlf", '#!MLF!#\n"a.lab"\nx\n"b.lab"\ny\n.\n', r"labels of a\.lab do not end"),
        ("a.mlf", '#!MLF!#\n"*" -> "labels"\n', "line 2: this refers to a folder"),
        ("a.mlf", '#!MLF!#\n"a.lab"\nx\n.\n"a.rec"\nx\n.\n', "labelled twice"),
        ("a.ctm", "a A 0 x\n", "line 1: expected CTM"),
        ("a.ctm", "a A 2 -1 x\n", "'x' runs from 2 to 1 s"),
        ("a.lab", "0 100000 x\ny\n", "only some labels have times"),
    ],
)
def test_a_damaged_label_file_names_the_cause(put, name, text, message):
    with pytest.raises(CorpusError, match=message):
        read_labels(put(name, text))


PHONES = st.lists(st.tuples(st.text("aə:1_S.", min_size=1), st.integers(1, 900)), min_size=1)


@given(PHONES, st.sampled_from([("a.mlf", format_mlf), ("a.ctm", format_ctm)]))
def test_what_is_written_is_read_back(tmp_path_factory, timed, form):
    labels, frames = zip(*timed, strict=True)
    edges = np.cumsum([0, *frames]) / 100
    phones = PhoneString(list(labels), np.column_stack([edges[:-1], edges[1:]]))
    path = tmp_path_factory.mktemp("labels") / form[0]
    other = PhoneString(["x"], np.array([[0, 1.0]]))
    text = form[1]({LabelKey("de/a b.1", 0): other, LabelKey("de/a b.1", 1): phones})
    path.write_text(text, "utf-8")
    found = LabelIndex(path).find("/x/de/a b.1.wav", 1)
    assert found.labels == phones.labels
    np.testing.assert_allclose(found.times, phones.times, atol=1e-6)


def test_timelines(put):
    spans = [(0.5, 2.0, 'Sá"mi'), (3.0, 4.25, "=x")]
    assert format_timeline(spans, "csv") == 'start,end,language\n0.5,2.0,"Sá""mi"\n3.0,4.25,\'=x\n'
    assert format_timeline(spans, "audacity").splitlines()[1] == "3.000000\t4.250000\t=x"
    path = put("a.TextGrid", format_timeline(spans, "textgrid"))
    entries = textgrid.openTextgrid(str(path), True).getTier("language").entries
    assert list(map(tuple, entries)) == [(0, 0.5, ""), spans[0], (2, 3, ""), spans[1]]
    with pytest.raises(ParameterError, match="csv, audacity, textgrid"):
        format_timeline(spans, "srt")
