"""Telling a file's format from its first bytes."""

import re

HEAD_BYTES = 512
"""How much of a file the functions here need."""

# Each is long enough that it is not met by chance, even among gigabytes of samples.
_AUDIO = {
    "WAV": rb"RIFF....WAVE",
    "Ogg": rb"OggS\0\x02\0{8}",
    "FLAC": rb"fLaC[\0\x80]\0\0\x22",
    "MP3": rb"ID3[\x02-\x04]\0[^\x01-\x0f][\0-\x7f]{4}",  # its tag, which other formats may borrow
    "MP4": rb"\0\0\0.ftyp[ -~]{4}",
    "Matroska": rb"\x1aE\xdf\xa3.{1,64}?(?:webm|matroska)",
    "SPHERE": rb"NIST_1A\s",
    "AIFF": rb"FORM....AIF[FC]",
    "AU": rb"\.snd\0\0.{6}\0\0\0",
    "CAF": rb"caff\0\x01\0\0",
    "RIFX": rb"RIFX....WAVE",
    "RF64": rb"[RB][FW]64....WAVE",
    "Wave64": rb"riff\x2e\x91\xcf\x11",
    "AMR": rb"#!AMR(?:-WB)?\n",
    "ASF": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "FLV": rb"FLV\x01.\0\0\0\x09\0{4}",
    "NUT": rb"nut/multimedia container\0",
    "TTA": rb"TTA1[\x01\x02]\0.\0.\0",
    "VOC": rb"Creative Voice File\x1a",
    # Every block begins alike. The first has samples, from sample 0, of the first channels.
    "WavPack": rb"wvpk.{12}\0{4}(?!\0{4}).{5}[\x08-\x0f\x18-\x1f]",
}
SIGNATURES = {name: re.compile(pattern, re.DOTALL) for name, pattern in _AUDIO.items()}
"""How a file of each audio format begins."""

_UNPACK = "not a recording; unpack it first"
_EXPORT = "not a recording; write its recordings to files first"
_ROWS = "not a recording; give it by its own name, or one row of it as"
# FFmpeg would find the frames of MP3 or AAC in any of these, and play them all as one recording.
_BUNDLES = {
    rb".{257}ustar[\0 ]": f"a tar archive, {_UNPACK}",
    rb"PK\x03\x04": f"a zip archive, {_UNPACK}",
    rb"7z\xbc\xaf|Rar!\x1a\x07|!<arch>\n|07070[127][0-9A-Fa-f]{8}": f"an archive, {_UNPACK}",
    rb"\x1f\x8b\x08[\0-\x1f]|BZh.1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": (
        f"a compressed file, {_UNPACK}"
    ),
    rb"PAR1": f"a Parquet table, {_ROWS} TABLE.parquet#ROW",
    rb"ARROW1|\xff{4}..\0\0\x10\0\0\0\0\0\x0a\0": f"an Arrow table, {_ROWS} TABLE.arrow#ROW",
    rb"\x89HDF\r\n|SQLite format|\x93NUMPY": f"a file of data, {_EXPORT}",
    rb"\x80[\x04\x05]\x95.{4}\0{4}": f"a Python pickle, {_EXPORT}",
    rb"[!-~]{1,200} RIFF....WAVE": f"a Kaldi archive, {_EXPORT}",
}
_BUNDLE = re.compile(b"|".join(b"(%b)" % pattern for pattern in _BUNDLES), re.DOTALL)
# These may have no signature.
_REFUSED_SUFFIXES = {
    **dict.fromkeys((".tar", ".iso"), f"an archive, {_UNPACK}"),
    **dict.fromkeys(
        (".ark", ".mdb", ".mds", ".pickle", ".pkl", ".tfrecord", ".tfrecords"),
        f"a file of data, {_EXPORT}",
    ),
    **dict.fromkeys(
        (".g719", ".g723", ".siren7", ".siren14", ".vox"),
        "in a telephone codec that is not read; convert it to WAV, as Asterisk's file convert does",
    ),
}


def header_format(head: bytes | bytearray) -> str | None:
    """The name of the audio format whose header these bytes begin with, such as "SPHERE"."""
    return next((name for name, signature in SIGNATURES.items() if signature.match(head)), None)


def refusal(head: bytes, suffix: str) -> str:
    """Why a file is not to be decoded, where a decoder might take it for a recording; else ""."""
    if header_format(head):
        return ""
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not audio; run git lfs pull"
    if bundle := _BUNDLE.match(head):
        return f"it is {list(_BUNDLES.values())[(bundle.lastindex or 1) - 1]}"
    return f"it is {_REFUSED_SUFFIXES[suffix]}" if suffix in _REFUSED_SUFFIXES else ""
