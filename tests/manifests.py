"""Helpers for the tests of corpus layouts."""

import json
from pathlib import Path


def rows(manifest, *columns):
    """Each row's file name and the given columns, with None for NaN."""
    named = manifest.assign(path=[Path(path).name for path in manifest["path"]])
    cells = named[["path", *columns]].to_numpy().tolist()
    return [tuple(None if cell != cell else cell for cell in row) for row in cells]


def lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items).encode()
