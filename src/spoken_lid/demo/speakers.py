"""Made-up speakers, and what espeak-ng makes of them."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spoken_lid.audio.speech import from_int16, rms
from spoken_lid.core.arrays import Array
from spoken_lid.demo import engine
from spoken_lid.demo.varieties import Variety, random_sentences
from spoken_lid.errors import CorpusError, import_extra

SAMPLE_RATE = engine.SAMPLE_RATE
PAUSE = "sil"
_SHORTEST_PAUSE_SECONDS = 0.04
_SILENCE_RMS = 0.015
_PITCH_HERTZ = {"female": (140, 210), "male": (70, 120)}
_FORMANT_PERCENT = {"female": (104, 118), "male": (90, 104)}
_SHARED_DATA = ("phondata", "phonindex", "phontab", "intonations", "en_dict")


class Script(NamedTuple):
    """One speaker's voice and words."""

    variant: str
    """An espeak-ng voice variant file."""
    words_per_minute: int
    sentences: list[str]
    pauses: list[float]
    """Seconds before each sentence."""
    seconds: float


class Phone(NamedTuple):
    """A label, with its times in seconds."""

    start: float
    end: float
    name: str


def random_script(
    variety: Variety, gender: str, seconds: float, rng: np.random.Generator
) -> Script:
    """A speaker with a pitch, vocal tract and pace of their own."""
    pitch, tract = rng.uniform(*_PITCH_HERTZ[gender]), rng.uniform(*_FORMANT_PERCENT[gender])
    lines = ["language variant", "name speaker"]
    lines.append(f"pitch {pitch:.0f} {pitch * rng.uniform(1.25, 1.6):.0f}")
    for formant in range(6):
        place, height, width = rng.uniform([tract - 4, 75, 85], [tract + 4, 105, 150])
        lines.append(f"formant {formant} {place:.0f} {height:.0f} {width:.0f}")
    count = round(seconds) + 10  # more than enough: a sentence takes over a second
    return Script(
        variant="\n".join(lines) + "\n",
        words_per_minute=int(rng.integers(140, 200)),
        sentences=random_sentences(variety, count, rng),
        pauses=rng.uniform(0.1, 0.4, count).tolist(),
        seconds=seconds,
    )


def speak(variety: Variety, scripts: Sequence[Script]) -> Iterator[tuple[Array, list[Phone]]]:
    """Each script's float32 samples at `SAMPLE_RATE`, and phones that tile them."""
    loader = import_extra("espeakng_loader", extra="demo", purpose="The demo corpus")
    request = {
        "library": loader.get_library_path(),
        "voice": variety.voice,
        "scripts": [script._asdict() for script in scripts],
    }
    with tempfile.TemporaryDirectory() as folder:
        _copy_voice(Path(loader.get_data_path()), Path(folder), variety)
        command = [sys.executable, "-I", "-S", engine.__file__]
        done = subprocess.run(
            command, input=json.dumps(request).encode(), cwd=folder, capture_output=True
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise CorpusError(
                f"the demo's synthesiser failed on {variety.name} "
                f"({cause or f'status {done.returncode}'}); reinstall the 'demo' extra"
            )
        for index, script in enumerate(scripts):
            samples = from_int16(np.fromfile(Path(folder, f"{index}.pcm"), np.int16))
            events = json.loads(Path(folder, f"{index}.json").read_text())
            yield samples, _phones(events, samples, script.seconds)


def _copy_voice(data: Path, folder: Path, variety: Variety) -> None:
    """The data that this voice needs, in a folder where the speakers' variants can be written."""
    (folder / "voices" / "!v").mkdir(parents=True)
    (folder / "lang").mkdir()
    for name in (*_SHARED_DATA, f"{variety.voice.partition('-')[0]}_dict"):
        shutil.copyfile(data / name, folder / name)
    for name, accent in {"en": "", variety.voice: variety.accent}.items():
        original = next(path for path in (data / "lang").rglob(name) if path.is_file())
        (folder / "lang" / name).write_bytes(original.read_bytes() + f"\n{accent}".encode())


def _phones(events: list[tuple[int, str]], samples: Array, seconds: float) -> list[Phone]:
    """A phone lasts until the next begins. Nameless glides and tiny gaps join the phone before."""

    def sounds(start: float, end: float) -> bool:
        return rms(samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]) > _SILENCE_RMS

    starts = [min(round(sample / SAMPLE_RATE, 3), seconds) for sample, _ in events]
    phones: list[Phone] = []
    for start, end, (_, label) in zip(starts, [*starts[1:], seconds], events, strict=True):
        name = label.strip("ˈˌ") or PAUSE
        if end <= start:
            continue
        brief = end - start < _SHORTEST_PAUSE_SECONDS
        if phones and name == PAUSE and (brief or phones[-1].name == PAUSE or sounds(start, end)):
            phones[-1] = phones[-1]._replace(end=end)
        else:
            phones.append(Phone(start, end, name))
    return phones
