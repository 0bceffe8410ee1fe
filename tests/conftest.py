import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture
def put(tmp_path):
    """Write text under the test's folder, and return the path."""

    def put(name, text="", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return path

    return put


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not part of the project."""
    folder = os.environ.get("SPOKEN_LID_REFERENCE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPOKEN_LID_REFERENCE does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The manifest of a small synthetic corpus with train and test rows, beside its phones.ctm."""
    from spoken_lid.demo import synthesise_corpus
    from spoken_lid.parameters.demo import DemoSettings

    settings = DemoSettings(
        classes=4,
        train_speakers=10,
        dev_speakers=0,
        calibration_speakers=0,
        test_speakers=3,
        recording_seconds=10,
        longest_trial_seconds=10,
        min_snr_db=25,
    )
    return synthesise_corpus(tmp_path_factory.mktemp("corpus"), settings)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Parameters for quick runs that share one cache."""
    work = tmp_path_factory.mktemp("work")
    sizes = {"recognizers.count": 3, "recognizers.units": 24}
    return {"data_dir": str(work), "workers": 1, **sizes}


@pytest.fixture(scope="session")
def model(corpus, small):
    """The path of a ppr_vsm model of the small corpus."""
    from support import train_model

    return train_model(corpus, ["ppr_vsm"], small)


def pytest_runtest_setup(item):
    """A test whose ``device`` is PyTorch's is skipped without the neural extra."""
    if getattr(item, "callspec", None) and item.callspec.params.get("device") == "torch":
        pytest.importorskip("torch")


@pytest.fixture(scope="session")
def make_sessions():
    from spoken_lid.stages.session_table import SessionTable

    def make(classes, each, targets=None):
        count = len(classes) * each
        labels, blank = np.repeat(np.arange(len(classes)), each), np.full(count, "")
        targets = targets or classes
        return SessionTable(
            classes=classes,
            class_targets=targets,
            keys=np.arange(count).astype(str),
            files=blank,
            recordings=np.arange(count),
            paths=blank,
            channels=np.full(count, -1),
            copies=blank,
            labels=labels,
            targets=np.unique(targets, return_inverse=True)[1][labels],
            speakers=np.arange(count).astype(str),
            genders=blank,
            splits=np.full(count, "train"),
            folds=np.arange(count) % 5,
            seconds=np.full(count, 4.0),
        )

    return make
