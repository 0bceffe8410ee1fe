"""Names typed in the table of groups, in the ways that people type them."""

from pathlib import Path

import pytest

from spoken_lid.corpora import read_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings


@pytest.fixture
def table(put):
    """Rows a to e are group 1, f and g are group 2, h has no speech, and i cannot be read."""

    def table(groups="1,1,1,1,1,2,2,,", **names):
        lines = ["path,group,closest,language,error"]
        for name, group in zip("abcdefghi", groups.split(","), strict=True):
            lines.append(f"{name}.wav,{group},tr,{names.get(name, '')},{'damaged' * (name == 'i')}")
        return put("groups.csv", "\n".join(lines))

    return table


def names_in(path):
    rows = read_corpus(path).groupby("language")["path"]
    return {name: "".join(Path(each).stem for each in paths) for name, paths in rows}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ({"c": "Chuvash"}, {"Chuvash": "abcde"}),
        ({"a": "Chuvash", "e": "chuvash ", "g": "Sakha"}, {"Chuvash": "abcde", "Sakha": "fg"}),
        (dict.fromkeys("abcde", "Chuvash"), {"Chuvash": "abcde"}),
        ({"a": "Chuvash", "f": "Chuvash"}, {"Chuvash": "abcdefg"}),
        ({"a": "Chuvash", "b": "?", "d": "-"}, {"Chuvash": "ace"}),
        (dict.fromkeys("abde", "Chuvash"), {"Chuvash": "abde"}),
        ({"a": "Chuvash", "b": "Tatar"}, {"Chuvash": "a", "Tatar": "b"}),
        (dict.fromkeys("fgi", "Sakha"), {"Sakha": "fg"}),
        ({"f": "Sakha", "h": "Sakha"}, {"Sakha": "fgh"}),
    ],
)
def test_names_spread_only_where_that_is_what_was_meant(table, typed, expected):
    assert names_in(table(**typed)) == expected


def test_names_may_replace_the_numbers(table):
    assert names_in(table("1.0,1.0,1.0,1.0,1.0,Sakha,Sakha,,")) == {"Sakha": "fg"}


def test_rows_that_are_left_out_of_a_named_group_are_reported(table, caplog):
    read_corpus(table(a="Chuvash", b="Tatar"))
    assert "Group 1 is named row by row (Chuvash, Tatar), so its 3 blank" in caplog.text


def test_a_table_without_names_says_where_to_type_them(table):
    with pytest.raises(CorpusError, match="type a group's name in the column language"):
        read_corpus(table(a="?"))


def test_one_name_is_not_given_to_every_group(table):
    with pytest.raises(CorpusError, match="has several groups"):
        read_corpus(table(a="Chuvash"), CorpusSettings(language="Chuvash"))


def test_the_groups_of_another_manifest_mean_nothing(put):
    with pytest.raises(CorpusError, match=r"line 3: language .* is empty"):
        read_corpus(put("my.csv", "path,group,language\na.wav,1,de\nb.wav,1,"))
