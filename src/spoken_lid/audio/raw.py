"""Headerless mono audio, whose rate and encoding the user states."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from spoken_lid.audio.speech import from_int16
from spoken_lid.audio.stream import BLOCK_FRAMES, Stream
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError, ParameterError

SAMPLE_BYTES = {"s16le": 2, "f32le": 4, "mulaw": 1, "alaw": 1}
ENCODINGS = tuple(SAMPLE_BYTES)


def _g711_tables() -> dict[str, Array]:
    """The sample that each byte stands for (ITU-T G.711): a sign, an exponent and a mantissa."""
    codes = np.arange(256) ^ 0xFF
    magnitude = ((8 * (codes & 15) + 132) << (codes >> 4 & 7)) - 132
    mulaw = np.where(codes & 128, -magnitude, magnitude)
    codes = np.arange(256) ^ 0x55
    exponent = codes >> 4 & 7
    magnitude = (16 * (codes & 15) + 8 + 256 * (exponent > 0)) << (exponent - 1).clip(0)
    alaw = np.where(codes & 128, magnitude, -magnitude)
    return {"mulaw": from_int16(mulaw), "alaw": from_int16(alaw)}


_G711 = _g711_tables()


def decode_raw(data: bytes, encoding: str) -> Array:
    """A whole number of samples in one of `ENCODINGS`, as (samples,) float32."""
    if len(data) % _sample_bytes(encoding):
        raise AudioError(f"{len(data)} bytes are not a whole number of {encoding} samples")
    if encoding in _G711:
        return _G711[encoding][np.frombuffer(data, np.uint8)]
    if encoding == "s16le":
        return from_int16(np.frombuffer(data, "<i2"))
    return np.frombuffer(data, "<f4").astype(np.float32)


def open_raw(file: BinaryIO, sample_rate: int, encoding: str) -> Stream:
    """The stream of a headerless file. A last sample that is cut short is dropped."""
    width = _sample_bytes(encoding)
    frames = file.seek(0, os.SEEK_END) // width

    def blocks(first: int) -> Iterator[Array]:
        for at in range(first, frames, BLOCK_FRAMES):
            file.seek(at * width)
            yield decode_raw(file.read(min(BLOCK_FRAMES, frames - at) * width), encoding)[:, None]

    return Stream(sample_rate, 1, frames, blocks)


def _sample_bytes(encoding: str) -> int:
    if encoding not in SAMPLE_BYTES:
        raise ParameterError(f"encoding must be one of {', '.join(ENCODINGS)}, not {encoding!r}")
    return SAMPLE_BYTES[encoding]
