"""The table of corpus layouts."""

from typing import Protocol

from spoken_lid.corpora.layouts import (
    common_voice,
    elan,
    fleurs,
    folders,
    kaldi,
    ldc,
    lhotse,
    manifest_file,
    spontaneous_speech,
    textgrid,
    voxlingua,
)
from spoken_lid.corpora.layouts.tiers import TierLayout
from spoken_lid.corpora.listing import Listing, Request


class Layout(Protocol):
    """Usually a module with these two functions."""

    def matches(self, request: Request) -> bool: ...

    def read(self, request: Request) -> Listing: ...


LAYOUTS: dict[str, Layout] = {
    "Common Voice": common_voice,
    "Common Voice Spontaneous Speech": spontaneous_speech,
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
