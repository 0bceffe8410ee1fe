"""Choosing a file's decoder by its content. Only headerless files go by their names."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from spoken_lid.audio.media import open_media, open_parts
from spoken_lid.audio.parts import find_parts
from spoken_lid.audio.raw import open_raw
from spoken_lid.audio.signatures import HEAD_BYTES, header_format, refusal
from spoken_lid.audio.sndfile import open_plain
from spoken_lid.audio.sphere import open_sphere
from spoken_lid.audio.stream import Stream
from spoken_lid.errors import AudioError, ParameterError

RAW_SUFFIXES = frozenset([".pcm", ".raw", ".s16", ".f32"])
"""Headerless files whose names do not tell their rate and encoding."""

# The names that Asterisk gives to headerless audio, each with its encoding and rate.
_SLN_RATES = (12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000)
_TELEPHONE = {
    **dict.fromkeys((".ul", ".ulaw", ".ulw", ".mu", ".mulaw"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".alw"), ("alaw", 8000)),
    ".sln": ("s16le", 8000),
    **{f".sln{rate // 1000}": ("s16le", rate) for rate in _SLN_RATES},
}
_G726_BITS = {f".g726-{8 * bits}": bits for bits in (2, 3, 4, 5)}
_PLAIN = ".wav .wave .wav16 .wav49 .bwf .rf64 .w64 .flac .sph .nist .aif .aiff .aifc .au .snd .caf"
_CODED = """
    .mp3 .mp2 .mpga .ogg .oga .opus .spx .m4a .m4b .m4r .aac .adts .amr .awb .wma .ac3 .eac3 .ec3
    .dts .ape .wv .tta .mpc .ra .dss .qcp .oma .voc .gsm .g722 .g729 .mka .weba .3ga .3gp .3gpp
    .3g2 .mp4 .m4v .mov .webm .mkv .avi .ogv .mpg .mpeg .vob .ts .mts .m2ts .wmv .asf .flv .f4v .rm
    .rmvb .mxf .wtv .dv
"""
AUDIO_SUFFIXES = frozenset([*_TELEPHONE, *_G726_BITS, *_PLAIN.split(), *_CODED.split()])

_PLAIN_MAGIC = re.compile(rb"(RIFF|RIFX|RF64)....WAVE|riff|FORM|\.snd|caff|fLaC", re.DOTALL)
_CODED_MAGIC = re.compile(rb"OggS|ID3[\2-\4]|....ftyp|\x1a\x45\xdf\xa3|#!AMR", re.DOTALL)


def open_stream(
    file: BinaryIO, suffix: str, track: int | None, sample_rate: int | None, encoding: str | None
) -> AbstractContextManager[Stream]:
    """The stream of an unbuffered file. Errors give the cause, and the caller names the file.

    ``sample_rate`` and ``encoding`` describe headerless audio. A file with a header ignores them.
    """
    if encoding and sample_rate is None:
        raise ParameterError(f"headerless {encoding} audio needs its sample rate too")
    file.seek(0)
    if not (head := file.read(HEAD_BYTES)):
        raise AudioError("the file is empty")
    if cause := refusal(head, suffix):
        raise AudioError(cause)
    if parts := find_parts(file):
        return open_parts(parts, track)
    if head.startswith(b"NIST_1A"):
        return nullcontext(open_sphere(file))
    if _PLAIN_MAGIC.match(head):
        return open_plain(file)
    if header_format(head) or _CODED_MAGIC.match(head):
        return open_media(file, track)
    if suffix in _G726_BITS:
        return open_media(file, track, "g726le", code_size=str(_G726_BITS[suffix]))
    if suffix == ".gsm":
        if any(byte >> 4 != 13 for byte in head[:64:33]):  # each frame begins with these four bits
            raise AudioError("it is not GSM 06.10 audio, though its name says so")
        return open_media(file, track, "gsm")  # FFmpeg can take a short one for something else
    if encoding and sample_rate is not None and suffix not in _CODED.split():
        return nullcontext(open_raw(file, sample_rate, encoding))
    if suffix in _TELEPHONE:
        encoding, usual_rate = _TELEPHONE[suffix]
        return nullcontext(open_raw(file, sample_rate or usual_rate, encoding))
    return open_media(file, track)
