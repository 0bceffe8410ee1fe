"""The script that drives espeak-ng, run by `speakers.speak` in a folder of voice data.

The engine's state carries from one sentence to the next and cannot be reset, so only a fresh
process repeats its output. It imports the standard library alone, in order to start quickly.
It reads a JSON request on standard input and writes ``<index>.pcm`` and ``<index>.json``.
"""

import ctypes
import itertools
import json
import sys
from pathlib import Path
from typing import Any

SAMPLE_RATE = 22_050
_SYNCHRONOUS = 2
_PHONE_EVENTS_IN_IPA = 0x8000 | 1 | 2  # the high bit: return errors instead of exiting
_END_OF_EVENTS, _PHONE_EVENT = 0, 7
_WORDS_PER_MINUTE = 1
_BY_CHARACTER = _UTF8 = 1
_BUFFER_MILLISECONDS = 10_000
_MAX_DROPPED_SENTENCES = 100


class _Event(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int),
        ("identifier_and_positions", ctypes.c_int * 4),
        ("sample", ctypes.c_int),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.POINTER(_Event))


class _Engine:
    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        self._audio = bytearray()
        self._phones: list[tuple[int, str]] = []
        # A relative path, because the engine fails on a long one.
        rate = self._library.espeak_Initialize(
            _SYNCHRONOUS, _BUFFER_MILLISECONDS, b".", _PHONE_EVENTS_IN_IPA
        )
        if rate != SAMPLE_RATE:
            sys.exit("espeak-ng could not load its data")
        self._callback = _Callback(self._receive)
        self._library.espeak_SetSynthCallback(self._callback)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))

    def choose(self, voice: str, variant: str, words_per_minute: int) -> None:
        Path("voices/!v/speaker").write_text(variant)
        if self._library.espeak_SetVoiceByName(f"{voice}+speaker".encode()):
            sys.exit(f"espeak-ng could not load the voice {voice}")
        self._library.espeak_SetParameter(_WORDS_PER_MINUTE, words_per_minute, 0)

    def say(self, sentence: str) -> tuple[bytearray, list[tuple[int, str]]]:
        """16-bit samples, and each phone's first sample and name; a pause has no name."""
        self._audio, self._phones, text = bytearray(), [], sentence.encode()
        size = ctypes.c_size_t(len(text) + 1)
        self._library.espeak_Synth(text, size, 0, _BY_CHARACTER, 0, _UTF8, None, None)
        return self._audio, self._phones

    def _receive(self, samples: int | None, count: int, events: Any) -> int:
        if samples:
            self._audio += ctypes.string_at(samples, 2 * count)
        for event in events:
            if event.type == _END_OF_EVENTS:
                break
            if event.type == _PHONE_EVENT:
                self._phones.append((event.sample, event.name.decode(errors="ignore")))
        return 0


def _record(engine: _Engine, script: dict[str, Any]) -> tuple[bytearray, list[tuple[int, str]]]:
    size, dropped = 2 * round(script["seconds"] * SAMPLE_RATE), 0
    audio, phones = bytearray(), []
    for sentence, pause in itertools.cycle(zip(script["sentences"], script["pauses"], strict=True)):
        samples, events = engine.say(sentence)
        # A name such as "(en)" means that a word was read in another language.
        if not samples or any(name.startswith("(") for _, name in events):
            if (dropped := dropped + 1) > _MAX_DROPPED_SENTENCES:
                sys.exit("espeak-ng could not read the words")
            continue
        dropped = 0
        phones.append((len(audio) // 2, ""))
        audio += bytes(2 * round(pause * SAMPLE_RATE))
        phones += [(len(audio) // 2 + sample, name) for sample, name in events]
        audio += samples
        if len(audio) >= size:
            break
    return audio[:size], phones


def _main() -> None:
    request = json.load(sys.stdin)
    engine = _Engine(request["library"])
    for index, script in enumerate(request["scripts"]):
        engine.choose(request["voice"], script["variant"], script["words_per_minute"])
        audio, phones = _record(engine, script)
        Path(f"{index}.pcm").write_bytes(audio)
        Path(f"{index}.json").write_text(json.dumps(phones))


if __name__ == "__main__":
    _main()
