"""The table of corpus layouts, and the choice among them."""

import logging
from typing import Protocol

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.layouts import (
    common_voice,
    elan,
    fleurs,
    folders,
    kaldi,
    ldc,
    lhotse,
    manifest_file,
    textgrid,
    voxlingua,
)
from spoken_lid.corpora.layouts.tiers import TierLayout
from spoken_lid.corpora.paths import Tree
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)


class Layout(Protocol):
    """Usually a module with these two functions."""

    def matches(self, tree: Tree, settings: CorpusSettings) -> bool: ...

    def read(self, tree: Tree, settings: CorpusSettings) -> pd.DataFrame: ...


LAYOUTS: dict[str, Layout] = {
    "Common Voice": common_voice,
    "FLEURS": fleurs,
    "LDC discs": ldc,
    "Kaldi data": kaldi,
    "Lhotse manifests": lhotse,
    "ELAN or TextGrid tiers": TierLayout({".eaf": elan.parse, ".textgrid": textgrid.parse}),
    "a manifest": manifest_file,
    "VoxLingua107": voxlingua,
    "a folder per language": folders,
}
"""Tried in order. A manifest takes any file, and the last takes any folder."""


def read_corpus(path: AnyPath, settings: CorpusSettings | None = None) -> pd.DataFrame:
    """Read a corpus in any known layout into a manifest, without decoding its audio."""
    tree, settings = Tree.at(path), settings or CorpusSettings()
    try:
        name = next(name for name, layout in LAYOUTS.items() if layout.matches(tree, settings))
        manifest = LAYOUTS[name].read(tree, settings)
    except OSError as error:
        raise CorpusError(f"cannot read {error.filename or path}: {error.strerror}") from error
    if manifest.empty:
        raise CorpusError(f"{tree.root}, read as {name}, lists no labelled recordings")
    if (unlabelled := manifest["language"] == "").any():
        raise CorpusError(
            f"{tree.root} gives no language for {manifest['path'][unlabelled.idxmax()]}"
        )
    if (backwards := (manifest["start"] < 0) | (manifest["end"] <= manifest["start"])).any():
        file, start, end = manifest.loc[backwards.idxmax(), ["path", "start", "end"]]
        raise CorpusError(f"{tree.root} has a stretch of {file} from {start:g} to {end:g} s")
    logger.info("Read %s as %s: %d rows", tree.root, name, len(manifest))
    return manifest
