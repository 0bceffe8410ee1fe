import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not part of the project."""
    folder = os.environ.get("SPOKEN_LID_REFERENCE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SPOKEN_LID_REFERENCE does not name the folder of reference data")
    return Path(folder).resolve()
