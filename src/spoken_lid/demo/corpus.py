"""The demo corpus on disk: recordings, phone times and a manifest."""

import csv
import io
import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from spoken_lid.audio import add_noise, resample, telephone
from spoken_lid.audio.augmentation import TELEPHONE_RATE
from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.files import AnyPath, atomic_path, write_text
from spoken_lid.core.parallel import map_jobs
from spoken_lid.demo.speakers import SAMPLE_RATE, random_script, speak
from spoken_lid.demo.varieties import RECOGNIZER_LANGUAGES, VARIETIES, Variety
from spoken_lid.parameters.demo import DemoSettings

logger = logging.getLogger(__name__)

DEMO_NOTICE = (
    "The demo corpus is synthetic speech. Its results show only that the pipeline works, "
    "and its models do not carry over to real speech."
)
PHONES_FILE = "phones.ctm"
_HEADER = "path,language,dialect,speaker,gender,split,test_set,duration,recording"
_SPLITS = ("train", "dev", "calibration", "test")
_TRIALS_PER_SPEAKER = {30: 1, 10: 1, 3: 3}  # by seconds
_JOB_SECONDS = 600
_PART_SECONDS = 30
# Under this signal-to-noise ratio, the speaker is far from the microphone and the room echoes.
_ECHO_BELOW_DB = 20.0
_ECHO_SECONDS_A_DB = 0.06


class _Job(NamedTuple):
    """Speakers who share one run of the synthesiser."""

    variety: Variety
    split: str
    speakers: range
    seconds: float


def synthesise_corpus(folder: AnyPath, settings: DemoSettings) -> Path:
    """Write the corpus and return its manifest, with `PHONES_FILE` beside it.

    The manifest is written last, and a folder that has one is left as it is, so use one folder
    for each choice of settings. The files do not depend on the number of workers.
    """
    manifest = Path(folder) / "manifest.csv"
    if manifest.is_file():
        return manifest
    jobs = _plan(settings)
    hours = sum(len(job.speakers) * job.seconds for job in jobs) / 3600
    logger.info("Synthesising %.1f hours of speech in %s", hours, folder)
    run = partial(_synthesise, manifest.parent.resolve(), settings)
    results = list(map_jobs(run, jobs, "Synthesising the demo corpus"))

    write_text(manifest.with_name(PHONES_FILE), "".join(ctm for _, ctm in results))
    table = io.StringIO()
    csv.writer(table).writerows([_HEADER.split(","), *(row for rows, _ in results for row in rows)])
    write_text(manifest, table.getvalue())
    return manifest


def _plan(settings: DemoSettings) -> list[_Job]:
    trial = max(
        length for length in _TRIALS_PER_SPEAKER if length <= settings.longest_trial_seconds
    )
    jobs = []
    for variety in VARIETIES[: settings.classes]:
        for split in _SPLITS:
            seconds = settings.recording_seconds if split in ("train", "dev") else trial
            count = getattr(settings, f"{split}_speakers")
            groups = chunks(count, max(int(_JOB_SECONDS // seconds), 1))
            jobs += [_Job(variety, split, range(count)[group], seconds) for group in groups]
    return jobs


def _synthesise(folder: Path, settings: DemoSettings, job: _Job) -> tuple[list[list[str]], str]:
    """Write a job's audio; return its manifest rows and CTM lines."""
    variety, split = job.variety, job.split
    rng = np.random.default_rng(
        [settings.seed, VARIETIES.index(variety), _SPLITS.index(split), job.speakers[0]]
    )
    genders = [("female", "male")[number % 2] for number in job.speakers]
    spoken = speak(variety, [random_script(variety, g, job.seconds, rng) for g in genders])
    labelled = split == "train" and variety.language in RECOGNIZER_LANGUAGES
    test_set = "demo" if split == "test" else ""
    rows, lines = [], []
    for (clean, phones), number, gender in zip(spoken, job.speakers, genders, strict=True):
        speaker = f"{variety.name}-{split}-{number:03d}".lower().replace(" ", "-")
        samples = _over_the_line(clean, settings, rng)
        whole = split in ("train", "dev")
        for suffix, duration, part in [("", "", samples)] if whole else _trials(samples):
            path = f"audio/{split}/{speaker}{suffix}.wav"
            _write_wav(folder / path, part)
            labels = [variety.language, variety.dialect, speaker, gender]
            rows.append([path, *labels, split, test_set, duration, speaker])
        if labelled and number * job.seconds < 60 * settings.phone_minutes:
            lines += [f"{speaker} 1 {p.start:.3f} {p.end - p.start:.3f} {p.name}\n" for p in phones]
    return rows, "".join(lines)


def _over_the_line(clean: Array, settings: DemoSettings, rng: np.random.Generator) -> Array:
    """The speech at 8 kHz, with a handset's tilt, echo, noise and a level of its own."""
    samples = resample(clean, from_rate=SAMPLE_RATE, to_rate=TELEPHONE_RATE)
    samples[1:] -= rng.uniform(-0.3, 0.8) * samples[:-1]
    snr_db = rng.uniform(settings.min_snr_db, settings.max_snr_db)
    slope = rng.uniform(0, 2)
    if snr_db < _ECHO_BELOW_DB:
        samples = _in_a_room(samples, _ECHO_SECONDS_A_DB * (_ECHO_BELOW_DB - snr_db), rng)
    # In parts, because transforms of half an hour are slow and take much memory.
    parts = np.array_split(samples, -(-len(samples) // (_PART_SECONDS * TELEPHONE_RATE)))
    noisy = (add_noise(part, snr_db=snr_db, slope=slope, seed=rng) for part in parts)
    line = np.concatenate([telephone(part, TELEPHONE_RATE) for part in noisy])
    return line * (rng.uniform(0.2, 0.9) / np.abs(line).max())


def _in_a_room(samples: Array, seconds: float, rng: np.random.Generator) -> Array:
    """The 8 kHz samples with a reverberation that falls by 60 dB in this many seconds (RT60)."""
    from scipy.signal import oaconvolve

    decay = np.geomspace(0.1, 1e-4, 1 + int(seconds * TELEPHONE_RATE))
    response = np.append(1, decay * rng.standard_normal(len(decay))).astype(np.float32)
    return oaconvolve(samples, response)[: len(samples)]


def _trials(samples: Array) -> list[tuple[str, str, Array]]:
    """(name suffix, nominal duration, samples). The shorter trials are cut from the longest."""
    trials = []
    for seconds, wanted in _TRIALS_PER_SPEAKER.items():
        length = seconds * TELEPHONE_RATE
        count = min(wanted, len(samples) // length)
        for index in range(count):
            part = samples[index * len(samples) // count :][:length]
            trials.append((f"-{seconds}s-{index}", str(seconds), part))
    return trials


def _write_wav(path: Path, samples: Array) -> None:
    # Through memory, because soundfile waits for the disk at the end of every file.
    soundfile.write(content := io.BytesIO(), samples, TELEPHONE_RATE, "ULAW", format="WAV")
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.getbuffer())
