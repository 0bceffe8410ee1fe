"""Miniature CallFriend and NIST LRE discs, in LDC's layouts, filled with synthetic speech."""

import io
import itertools
from pathlib import Path

import numpy as np
import soundfile

from spoken_lid.audio import add_noise, resample
from spoken_lid.demo.speakers import SAMPLE_RATE, random_script, speak
from spoken_lid.demo.varieties import VARIETIES, Variety

RATE = 8000
VOICES = {variety.name: variety for variety in VARIETIES}
VOICES["Russian"] = Variety("Russian", "", "ru", "ru", "а-я")

# Disc folder: the demo's stand-in for it, the calls' prefix, and its label in LRE96's key.
DISCS = {
    "cf_eng_n": ("American English", "en", "english.am.gen"),
    "cf_kor": ("Korean", "ko", "korean"),
    "cf_eng_s": ("Caribbean English", "en", "english.am.south"),
    "cf_ger": ("German", "ge", "german"),
    "cf_fre": ("French", "fr", "french"),
    "cf_hin": ("Hindi", "hi", "hindi"),
    "cf_jap": ("Japanese", "ja", "japanese"),
    "cf_man_m": ("Mainland Mandarin", "ma", "mandarin.north"),
    "cf_man_t": ("Taiwan Mandarin", "ma", "mandarin.taiwan"),
    "cf_spa_n": ("European Spanish", "sp", "spanish.highland"),
    "cf_spa_c": ("Latin American Spanish", "sp", "spanish.carib"),
    "cf_ara": ("Arabic", "ar", "arabic.egyptian"),
    "cf_far": ("Farsi", "fa", "farsi"),
    "cf_tam": ("Tamil", "ta", "tamil"),
    "cf_vie": ("Vietnamese", "vi", "vietnamese"),
}
LRE05_LANGUAGES = {"English", "Hindi", "Japanese", "Korean", "Mandarin", "Spanish", "Tamil"}


def write_ldc_trees(folder, *, discs=4, calls=3, seconds=10, segments=2, speech=True):
    """Write the discs and return their folders, as the ``ldc`` parameters.

    Each of the first ``discs`` varieties has ``calls`` two-channel calls of ``seconds`` in train
    and in devtest, one in evltest, and ``segments`` speakers in each test set. Each speaker has a
    segment of each nominal duration, at most ``seconds`` long. The first disc has one more train
    call, en_4000, which feeds LRE03. LRE03 adds Russian and Switchboard English, and LRE05 Indian
    English and German. Without ``speech`` the audio is noise, which is enough for the readers.
    """
    writer = _Writer(Path(folder), seconds, segments, speech)
    chosen = dict(itertools.islice(DISCS.items(), discs))
    for number, (disc, (voice, prefix, label)) in enumerate(chosen.items()):
        splits = ["train"] * (calls + (number == 0)) + ["devtest"] * calls + ["evltest"]
        writer.callfriend(disc, voice, prefix, 4000 + 100 * number, splits)
        language = VOICES[voice].language
        writer.lre96(voice, label)
        writer.lre03(voice, language, prefix, "CFRND", feeds="en_4000" if number == 0 else None)
        if language in LRE05_LANGUAGES:
            dialect = voice.split()[0] if language == "Mandarin" else "NA"
            writer.lre05(voice, language, dialect, language[:2].upper())
    writer.lre03("Russian", "Russian", "ru", "CFRND")
    writer.lre03("American English", "English", "sw", "SWB1")
    writer.lre05("Caribbean English", "English", "Indian", "IE")
    writer.lre05("German", "German", "NA", "GE")
    names = {"callfriend": "callfriend", "lre96": "LDC2006S31", "lre03": "LDC2006S31"}
    return {key: str(Path(folder, name)) for key, name in {**names, "lre05": "LDC2008S05"}.items()}


def write_sphere(path, samples):
    soundfile.write(content := io.BytesIO(), samples, RATE, "ULAW", format="NIST")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getvalue())


class _Writer:
    def __init__(self, folder, seconds, segments, speech):
        self.folder, self.seconds, self.segments, self.speech = folder, seconds, segments, speech
        self.rng = np.random.default_rng(0)
        self.segment_numbers, self.call_numbers = itertools.count(1), itertools.count(6000)

    def callfriend(self, disc, voice, prefix, first_call, splits):
        sides = self._speakers(voice, 2 * len(splits))
        for number, split in enumerate(splits, first_call):
            call = f"{prefix}_{number}"
            name = f"{disc}/{split}/{call}.sph"
            path = self.folder / "callfriend" / (name.upper() if prefix == "ko" else name)
            write_sphere(path, np.column_stack([next(sides), next(sides)]))
            audit = f"{call} PIN={number}|GENDER_CHA=female|GENDER_CHB=male|QUALITY=good"
            self._append(path.parents[1] / "doc/callinfo.tbl", audit)

    def lre96(self, voice, label):
        for _, duration, samples in self._segments(voice):
            folder = self.folder / f"LDC2006S31/data/lid96e1/test/{duration}"
            name = f"{next(self.segment_numbers):04x}"
            write_sphere(folder / f"{name}.sph", samples)
            self._append(folder / "seg_lang.ndx", f"{name} {label}")

    def lre03(self, voice, language, prefix, source, feeds=None):
        disc = self.folder / "LDC2006S31"
        for number, duration, samples in self._segments(voice):
            name, call = f"lid{next(self.segment_numbers):05d}", feeds or f"{prefix}_{number}"
            write_sphere(disc / f"data/lid03e1/test/{duration}/{name}.sph", samples)
            side, sex = (("A1", "F"), ("B2", "M"))[number % 2]
            line = f"{name} {language} {call} {side} {duration} 1 {sex} x {source}"
            self._append(disc / "docs/LID03_KEY.v3", line)

    def lre05(self, voice, language, dialect, prefix):
        folder = self.folder / "LDC2008S05/data/lid05e1"
        for number, duration, samples in self._segments(voice):
            name = f"lid{next(self.segment_numbers):05d}"
            write_sphere(folder / f"test/{duration}/{name}.sph", samples)
            line = f"{name} {language} {dialect} {prefix}{number} A 1 {duration} OHSU F NA NA"
            self._append(folder / "lid05e_key_v2.txt", line)

    def _segments(self, voice):
        """A call number, nominal duration and samples. Each duration starts at its own time."""
        for samples in self._speakers(voice, self.segments):
            number = next(self.call_numbers)
            for offset, duration in enumerate((30, 10, 3)):
                yield number, duration, samples[offset * RATE // 10 :][: duration * RATE]

    def _speakers(self, voice, count):
        """The samples of new speakers, women and men in turn."""
        if not self.speech:
            yield from self.rng.uniform(-0.3, 0.3, (count, round(self.seconds * RATE)))
            return
        genders = itertools.islice(itertools.cycle(("female", "male")), count)
        scripts = [random_script(VOICES[voice], g, self.seconds, self.rng) for g in genders]
        for clean, _ in speak(VOICES[voice], scripts):
            samples = resample(clean, from_rate=SAMPLE_RATE, to_rate=RATE)
            noisy = add_noise(samples, snr_db=30, slope=1, seed=self.rng)
            yield 0.5 * noisy / np.abs(noisy).max()

    def _append(self, path, line):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", newline="\r\n") as file:
            print(line, file=file)
