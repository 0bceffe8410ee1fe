"""The speech detector: what it lets through, whose speech counts, and what it costs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from faster_whisper.vad import get_speech_timestamps

from benchmarks import scenes
from benchmarks.scenes import ALONE_SECONDS, RATE
from benchmarks.timing import Bench, timed
from spoken_lid import Recognizer
from spoken_lid.audio import add_noise, read_samples, read_sessions, resample, telephone
from spoken_lid.audio.augmentation import mix
from spoken_lid.core.arrays import Array
from spoken_lid.corpora import read_corpus
from spoken_lid.demo.corpus import synthesise_corpus
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.demo import DemoSettings
from tools.speech_detector import singing

MODEL = "ready-fast"
_HARD_CLIPS = 600
_PAIRS = 60
_FILMS = 6
_SONGS = 10


def run(bench: Bench) -> Iterator[dict]:
    other_sounds(bench)
    speech_found(bench)
    hard_conditions(bench)
    demo(bench)
    recognizer = Recognizer.load(MODEL)
    fainter_voices(bench, recognizer)
    films(bench, recognizer)
    songs(bench, recognizer)

    clips = _read(bench.test_clips()["path"][:100])
    ours = timed(lambda: [_spans(clip) for clip in clips])
    peer = timed(lambda: [get_speech_timestamps(clip) for clip in clips], 1)
    yield ours.row(
        "Finding speech, 100 clips",
        peer="Silero VAD",
        peer_seconds=peer.seconds,
        target=2,
        check=f"{sum(map(len, clips)) / RATE / ours.seconds:.0f}× real time",
    )


def other_sounds(bench: Bench) -> None:
    for name, target in {"sounds": "5%", "human": "3%"}.items():
        rows = _sounds(bench, name)
        passed = pd.DataFrame(
            [
                (len(_spans(each)) > 0, bool(get_speech_timestamps(each)))
                for each in rows["samples"]
            ],
            columns=["ours", "Silero"],
            index=rows["kind"],
        )
        counts = passed.assign(of=1).groupby("kind").sum()
        print(f"Test rows of {name}.csv taken for speech (target: at most {target})\n{counts}")
        print(f"ours {passed['ours'].mean():.1%}, Silero {passed['Silero'].mean():.1%}\n")


def speech_found(bench: Bench) -> None:
    print("Clips in which speech is found (target for the first: 99.8%)")
    for corpus in ("voxlingua-dev", "accents"):
        paths = bench.test_clips(corpus=corpus)["path"]
        _report(corpus, [_spans(read_samples(path, sample_rate=RATE)) for path in paths])
    speech = _read(bench.test_clips()["path"])
    _report("main15's test rows", clean := [_spans(clip) for clip in speech])

    music = list(_sounds(bench).query("kind == 'music'")["samples"])
    over_music = (mix(clip, music[n % len(music)], snr_db=5) for n, clip in enumerate(speech))
    _report("  5 dB above music", [_spans(clip) for clip in over_music], clean)
    noisy = (add_noise(clip, snr_db=5, slope=1, seed=n) for n, clip in enumerate(speech))
    _report("  5 dB above pink noise", [_spans(clip) for clip in noisy], clean)
    _report("  by telephone", [_spans(telephone(clip, RATE), 8000) for clip in speech], clean)
    found = [(clip, spans) for clip, spans in zip(speech, clean, strict=True) if len(spans)]
    for seconds in (1, 0.6):
        starts = [clip[round(spans[0, 0] * RATE) :] for clip, spans in found]
        alone = [_spans(start[: round(seconds * RATE)]) for start in starts]
        _report(f"  the first {seconds} s of speech", alone)


def hard_conditions(bench: Bench) -> None:
    print("\n5 s of voxlingua-dev's clips (target: 99%)")
    paths = bench.test_clips(_HARD_CLIPS, "voxlingua-dev")["path"]
    clips, rng = [clip[: 5 * RATE] for clip in _read(paths)], np.random.default_rng(0)
    _report("as they are", clean := [_spans(clip) for clip in clips])
    for condition in scenes.CONDITIONS:
        _report(f"  {condition.__name__}", [_spans(condition(c, rng)) for c in clips], clean)


def demo(bench: Bench) -> None:
    rows = read_corpus(synthesise_corpus(bench.folder / "demo", DemoSettings()))
    for split, paths in rows.groupby("split")["path"]:
        _report(f"The demo's {split} split", [_spans(path, None) for path in paths])


def fainter_voices(bench: Bench, recognizer: Recognizer) -> None:
    print("\n5 s of a speaker, and a fainter voice in another language before and after")
    rng, pairs = np.random.default_rng(0), _pairs(bench, _PAIRS)
    speakers, others = _read(pairs["path"]), _read(pairs["path_other"])
    clips = [(clip[: 5 * RATE], other) for clip, other in zip(speakers, others, strict=True)]
    alone = [recognizer.identify(clip, RATE).language for clip, _ in clips]
    print(f"alone: {sum(alone == pairs['language'])} of {len(pairs)} answers are right")
    for decibels in (15, 25):
        mixed = [scenes.with_television(*pair, decibels, rng) for pair in clips]
        kept = sum(_has_first_turn(_spans(each)) for each in mixed)
        answers = [recognizer.identify(each, RATE).language for each in mixed]
        print(
            f"a television {decibels} dB down counts in {kept}: "
            f"{sum(answers == pairs['language'])} answers are right, and "
            f"{sum(answers == pairs['language_other'])} are its own (target: at most 1 in 15)"
        )
    far = [(clip, scenes.across_a_room(other, rng)) for clip, other in clips]
    for place, voices, decibels in [("line", clips, 15), ("line", clips, 25), ("room", far, 15)]:
        found = (_spans(scenes.with_second_party(*pair, decibels)) for pair in voices)
        kept = sum(map(_has_first_turn, found))
        print(f"a second party across a {place}, {decibels} dB down: counts in {kept}", flush=True)


def films(bench: Bench, recognizer: Recognizer) -> None:
    print("\nTen minutes of test sounds, without and with four 5 s lines of dialogue")
    rng, sounds = np.random.default_rng(0), list(_sounds(bench)["samples"])
    bench.folder.mkdir(parents=True, exist_ok=True)
    for language, speech in _monologues(bench, _FILMS):
        silent = scenes.film(sounds, 600, rng)
        spoken = silent.copy()
        for line, place in zip(np.split(speech, 4), rng.permutation(120), strict=False):
            part = spoken.reshape(120, -1)[place]
            part[:] = scenes.under(line, silent, 0) + part * 10 ** (-15 / 20)
        for name, samples in {"no dialogue": silent, language: spoken}.items():
            soundfile.write(path := bench.folder / "film.wav", samples, RATE, "FLOAT")
            answers = (recognizer.identify(path, thorough=each) for each in (False, True))
            sampled, whole = (
                f"{each.language} from {each.speech_seconds:.1f} s" for each in answers
            )
            print(f"{name}: sampled, {sampled}; whole, {whole}", flush=True)


def songs(bench: Bench, recognizer: Recognizer) -> None:
    """The reference data has no singing, so this is the vocoder's, of test clips over music."""
    rng, music = np.random.default_rng(0), list(_sounds(bench).query("kind == 'music'")["samples"])
    monologues, ratios = list(_monologues(bench, _SONGS + 1)), []
    for (language, speech), (_, words) in pairwise(monologues):
        voice = singing.sung(rng, resample(words, from_rate=RATE, to_rate=singing.RATE))
        voice = resample(voice, from_rate=singing.RATE, to_rate=RATE)
        song = scenes.under(mix(voice, scenes.film(music, 30, rng), snr_db=5), speech, 0)
        alone, after = (
            recognizer.identify(each, RATE) for each in (speech, np.append(song, speech))
        )
        ratios.append(after.probabilities[language] / alone.probabilities[language])
    print(f"\nA synthetic song before 20 s of speech leaves {min(ratios):.0%} of its probability")


def _read(paths: Iterable[str | Path]) -> list[Array]:
    return [read_samples(path, sample_rate=RATE) for path in paths]


def _sounds(bench: Bench, name: str = "sounds") -> pd.DataFrame:
    rows = pd.read_csv(bench.reference / "sounds" / f"{name}.csv").query("split == 'test'")
    return rows.assign(samples=_read(bench.reference / "sounds" / path for path in rows["path"]))


def _pairs(bench: Bench, count: int) -> pd.DataFrame:
    """Clips of voxlingua-dev, each beside one in another language."""
    rows = bench.test_clips(4 * count, "voxlingua-dev").reset_index()
    pairs = rows.join(rows.shift(2 * count), rsuffix="_other")[2 * count :]
    return pairs.query("language != language_other")[:count]


def _monologues(bench: Bench, count: int) -> Iterator[tuple[str, Array]]:
    """20 s in each of voxlingua-dev's commonest languages."""
    rows = bench.test_clips(corpus="voxlingua-dev")
    for language in rows["language"].value_counts().index[:count]:
        clips = _read(rows.loc[rows["language"] == language, "path"][:6])
        yield language, np.concatenate(clips)[: 20 * RATE]


def _spans(source: Array | str, rate: int | None = RATE) -> Array:
    """(k, 2) start and end of each piece of speech, in seconds."""
    sessions = read_sessions(source, AudioSettings(), sample_rate=rate)
    return np.concatenate([np.empty((0, 2)), *(speech.spans for speech in sessions)])


def _has_first_turn(spans: Array) -> bool:
    """Whether half of the time before the speaker's turn counts as speech."""
    return bool(np.diff(spans.clip(max=ALONE_SECONDS)).sum() > ALONE_SECONDS / 2)


def _report(name: str, found: list[Array], clean: list[Array] | None = None) -> None:
    count = sum(len(spans) > 0 for spans in found)
    line = f"{name}: {count} of {len(found)}, {count / len(found):.2%}"
    if clean:
        overlaps = (
            np.minimum.outer(ours[:, 1], whole[:, 1]) - np.maximum.outer(ours[:, 0], whole[:, 0])
            for ours, whole in zip(found, clean, strict=True)
        )
        kept = sum(each.clip(0).sum() for each in overlaps)
        line += f"; {kept / np.diff(np.concatenate(clean)).sum():.1%} of the speech is kept"
    print(line, flush=True)
