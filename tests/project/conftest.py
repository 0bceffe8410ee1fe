import pytest
from support import read_manifest


@pytest.fixture(scope="session")
def few(corpus):
    """A manifest of two languages, with six training and two test recordings each."""
    table = read_manifest(corpus).query("dialect == ''")
    table = table[(table["split"] == "train") | (table["duration"] == "10")]
    place = table.groupby(["language", "split"]).cumcount()
    return table[place < table["split"].map({"train": 6, "test": 2})]


@pytest.fixture
def quick(few, tmp_path):
    """Parameters for the quickest run, in a work folder of its own."""
    few.to_csv(tmp_path / "few.csv", index=False)
    places = {"corpus.path": str(tmp_path / "few.csv"), "data_dir": str(tmp_path / "work")}
    return places | {"workers": 1, "augment.copies": "crop", "experiment": "e"}
