"""Speech from the test corpus, for the tests of identification."""

from functools import cache

import numpy as np
import soundfile
from support import read_manifest

RATE = 8000


@cache
def clips_by_language(corpus):
    """The paths of each language's 10 s test clips."""
    rows = read_manifest(corpus).query("split == 'test' and duration == '10'")
    return rows.groupby("language")["path"].agg(list).to_dict()


@cache
def two_languages(corpus):
    """Two languages, each with 30 s of samples at `RATE`."""
    return {
        name: np.concatenate([soundfile.read(path)[0] for path in paths[:3]])
        for name, paths in [*clips_by_language(corpus).items()][:2]
    }
