import zlib

import numpy as np
import pytest
import soundfile


@pytest.fixture
def sound(put):
    """Write noise that differs for each name, or is that of the name given as ``like``."""

    def sound(name, *, seconds=1.0, rate=8000, channels=1, like=None):
        rng = np.random.default_rng(zlib.crc32((like or name).encode()))
        samples = rng.integers(-3000, 3000, (int(seconds * rate), channels), dtype=np.int16)
        path = put(name)
        soundfile.write(path, samples, rate, format="NIST" if ".sph" in name.lower() else None)
        return path

    return sound


@pytest.fixture(scope="session")
def eaf():
    """An ELAN file with one language tier that refers to a parent, and one with its own times."""
    return """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT FORMAT="3.0">
<HEADER TIME_UNITS="milliseconds">
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/trip/film.mp4" MIME_TYPE="video/mp4"/>
  <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/trip/d%C3%ADa%201.wav" MIME_TYPE="audio/x-wav"
    TIME_ORIGIN="500"/>
</HEADER>
<TIME_ORDER>
  <TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="2500"/>
  <TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="4000"/>
</TIME_ORDER>
<TIER TIER_ID="words@A" PARTICIPANT="Ana"><ANNOTATION>
  <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
  <ANNOTATION_VALUE>allin</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>
</ANNOTATION></TIER>
<TIER TIER_ID="lang@A" PARENT_REF="words@A"><ANNOTATION>
  <REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1">
  <ANNOTATION_VALUE>Quechua</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER>
<TIER TIER_ID="lang@B"><ANNOTATION>
  <ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t3">
  <ANNOTATION_VALUE>Spanish</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION>
</ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>
"""
