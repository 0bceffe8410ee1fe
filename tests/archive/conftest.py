import shutil

import pytest
from support import read_manifest

from spoken_lid import Recognizer


@pytest.fixture
def clips(corpus, tmp_path, monkeypatch):
    """The names of six clips in ./audio, two of each of three languages."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    rows = read_manifest(corpus).query("split == 'test' and duration == '3'")
    paths = rows.groupby("language").head(2)["path"].tolist()[:6]
    return [
        shutil.copy(path, f"audio/{n}.{path.rpartition('.')[2]}") for n, path in enumerate(paths)
    ]


@pytest.fixture(scope="session")
def recognizer(model):
    return Recognizer.load(model)


@pytest.fixture
def heard(monkeypatch):
    """The names of the recordings that this process has identified."""
    names, identify_many = [], Recognizer.identify_many

    def spy(self, recordings, **options):
        return identify_many(self, (names.append(r.name) or r for r in recordings), **options)

    monkeypatch.setattr(Recognizer, "identify_many", spy)
    return names
