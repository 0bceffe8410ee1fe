import csv
import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import parse_numbers, read_table, write_csv

ROWS = [["a.wav", "no", "0069"], ["b c.wav", "nan", "NA"], ["é.wav", "Français", "1e5"]]
CLEAN = "path,language,speaker\n" + "".join(",".join(row) + "\n" for row in ROWS)
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "header case": CLEAN.replace("path,language", " Path , LANGUAGE").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "blank rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "title": ("Field trip, 2024: path and language\n\n" + CLEAN).encode(),
    "padded title": ("Field trip;;\n" + CLEAN.replace(",", ";")).encode(),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode(),
    "quoted": "".join('"' + x.replace(",", '", "') + '"\n' for x in CLEAN.splitlines()).encode(),
    "kept zeros": CLEAN.replace("0069", '"=""0069"""').encode(),
    "joined files": CLEAN.replace("b c", "\ufeffpath,language,speaker\nb c").encode(),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("required", [(), ("path", "language")])
def test_a_table_reads_the_same_however_it_was_saved(put, data, required):
    table = read_table(put("t.csv", data), required=required)
    assert list(table) == ["path", "language", "speaker"]
    assert table.to_numpy().tolist() == ROWS


def test_the_index_counts_lines_and_a_label_in_a_header_keeps_its_case(put):
    table = read_table(put("t.csv", 'Title\n\nFile Name,Score:Tamil\n"a\nb",1\n\nc,2\n'))
    assert list(table) == ["file_name", "score:Tamil"]
    assert list(table.index) == [4, 7]


def test_parquet_is_read_as_text(tmp_path):
    typed = pd.DataFrame({"Path": ["a", "b"], "speaker": [69, None], "start": [1.5, None]})
    typed.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", required=["path"])
    assert table.to_numpy().tolist() == [["a", "69", "1.5"], ["b", "", ""]]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"path,tongue\na,b\n", "no column named 'language'.*tongue"),
        ("t.csv", b"path,language,Language\na,b,c\n", "two columns named 'language'"),
        ("t.csv", b"path,language\na,b\nc,d,e\n", "line 3: there are more cells"),
        ("t.csv", b'path,language\n"a,b\nc,d\n', "line 2: a quotation mark"),
        ("t.csv", CLEAN.encode("cp1252"), "line 4: this is not UTF-8"),
        ("t.xlsx", b"PK", "save the sheet as 'CSV UTF-8'"),
        ("t.parquet", b"PAR1", "as Parquet"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(put, name, data, message):
    with pytest.raises(CorpusError, match=message):
        read_table(put(name, data), required=("path", "language"))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "", "−2", "1e-3", "1.234"], [1.5, math.nan, -2, 0.001, 1.234]),
        (["1,5", "1,234", "0,125"], [1.5, 1.234, 0.125]),
        (["1.234,5", "1 234,5"], [1234.5, 1234.5]),
        (["1,234.5", "1,234,567"], [1234.5, 1234567]),
    ],
)
def test_numbers_take_either_decimal_mark(cells, numbers):
    assert parse_numbers(pd.Series(cells)).tolist() == pytest.approx(numbers, nan_ok=True)


@pytest.mark.parametrize("cells", [["1,234"], ["1,234", "2.5"], ["1.234", "2,5"], ["1_0"], ["x"]])
def test_a_doubtful_number_is_refused_by_line_and_value(cells):
    with pytest.raises(CorpusError, match=f"line 7: end '{cells[0]}'"):
        parse_numbers(pd.Series(cells, range(7, 7 + len(cells)), name="end"))


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-x_Yz.wav", "+a", " =1", "a;=1", "-1.5"]
    write_csv(pd.DataFrame({"=name": cells, "n": -0.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'@SUM(A1)", "'-x_Yz.wav", "'+a", "' =1", "a;'=1", "-1.5")
    assert set(numbers[1:]) == {"-0.5"}


CELLS = st.text("ab=+-@'\",;\t\n|# 01é", max_size=8).map(str.strip)


@given(st.lists(st.tuples(CELLS.filter(bool), CELLS, CELLS), min_size=1, max_size=6))
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("round") / "t.csv"
    write_csv(pd.DataFrame(rows, columns=["x", "y", "z"]), path)
    assert read_table(path).to_numpy().tolist() == [list(row) for row in rows]


@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "plain", 'closes"', "plain"],
        ['"opens', '"opens', "plain", '"never closes'],
        ['"Yes," she said', 'a 5" disc', '"', '"'],
    ],
)
@pytest.mark.parametrize("after", ["", "\tlast"])
def test_stray_quotation_marks_in_tsv_are_text(put, texts, after):
    body = "".join(f"{number}.wav\t{text}{after}\n" for number, text in enumerate(texts))
    assert read_table(put("t.tsv", f"path\ttext{after}\n{body}"))["text"].tolist() == texts


def test_stray_quotation_marks_in_csv_are_refused_and_real_ones_are_not(put):
    with pytest.raises(CorpusError, match="line 2: a quotation mark"):
        read_table(put("t.csv", 'path,text\na.wav,"opens\nb.wav,plain\nc.wav,closes"\n'))
    for mark in ",\t":
        path = put("t.csv", f'path{mark}text\na.wav{mark}"one, ""two""\nthree, four"\n')
        assert read_table(path)["text"].tolist() == ['one, "two"\nthree, four']


def test_a_table_that_quotes_its_header_quotes_everything(put):
    path = put("t.tsv", '"path"\t"text"\n"a.wav"\t"""Yes"""\n')
    assert read_table(path, quoted=False).to_numpy().tolist() == [["a.wav", '"Yes"']]
