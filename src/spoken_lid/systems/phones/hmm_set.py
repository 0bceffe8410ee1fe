"""Parallel GMM-HMM phone recognizers: which speech each one trains on, and decoding with all."""

import copy
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.parallel import map_jobs
from spoken_lid.errors import CorpusError
from spoken_lid.features.deltas import deltas
from spoken_lid.features.normalise import normalise
from spoken_lid.features.spectra import FRAME_SECONDS
from spoken_lid.parameters.phones import PhoneRecognizerSettings
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.cepstra import SAMPLE_RATE, Cepstra
from spoken_lid.systems.phones.decoder import STATES, Decoding, decode_loop, with_posteriors
from spoken_lid.systems.phones.hmm import PhoneHmm, Utterance, train_hmm
from spoken_lid.systems.phones.recognizers import PhoneRecognizers
from spoken_lid.systems.phones.transcripts import Piece, Transcript, read_transcripts

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

MAX_PHONES = 256
_LEAST_SECONDS = 2.0


class _Job(NamedTuple):
    name: str
    material: SessionTable | list[Transcript]
    seed: int


class HmmPhoneRecognizers(
    PhoneRecognizers, tag="hmm_recognizers", training_only="seed transcripts"
):
    settings: PhoneRecognizerSettings
    cepstra_: Cepstra
    hmms_: dict[str, PhoneHmm]
    held_out_: dict[str, dict[str, PhoneHmm]]

    def __init__(self, settings: PhoneRecognizerSettings, seed: int = 0) -> None:
        self.settings, self.seed = settings, seed
        self.transcripts: list[Transcript] = []

    @property
    def inventories(self) -> dict[str, list[str]]:
        return {name: hmm.phones for name, hmm in self.hmms_.items()}

    def with_corpus(self, sessions: "pd.DataFrame") -> Self:
        settings, rows = self.settings, sessions.drop_duplicates("row")
        if settings.corpus:  # the pipeline adds its rows to the table
            rows = sessions[sessions["split"] == "recognizers"]
        if settings.training != "self":
            self.transcripts = read_transcripts(rows, settings.labels, with_labels=True)
        if not self.transcripts and settings.training == "transcripts":
            raise CorpusError(
                "recognizers.training=transcripts, but no training row has any; "
                "add a phones column, or set recognizers.labels"
            )
        if not self.transcripts and settings.corpus:
            self.transcripts = read_transcripts(rows, None, with_labels=False)
        return self

    def fit(self, sessions: SessionTable) -> Self:
        self.cepstra_ = Cepstra(self.settings.cepstra, self.settings.warp)
        self.cepstra_.fit(sessions, self.seed)
        jobs, self.transcripts = list(self._jobs(sessions)), []
        trained = list(map_jobs(self._train, jobs, "Training recognizers"))
        folds = sorted({fold for versions in trained for fold in versions})
        self.held_out_ = {
            str(fold): {
                job.name: each.get(fold, each[-1]) for job, each in zip(jobs, trained, strict=True)
            }
            for fold in folds
        }
        self.hmms_ = self.held_out_.pop("-1")
        return self

    def without_fold(self, fold: int) -> Self:
        variant = copy.copy(self)
        variant.hmms_, variant.held_out_ = self.held_out_.get(str(fold), self.hmms_), {}
        return variant

    def for_identification(self) -> Self:
        return self.without_fold(-1)

    def features(self, samples: Array) -> Array:
        """(frames, 3 × cepstra) for samples at `SAMPLE_RATE`."""
        cepstra = self.cepstra_.transform(samples)
        slopes = deltas(cepstra)
        features = np.concatenate([cepstra, slopes, deltas(slopes)], axis=1)
        return normalise(features, variance=self.settings.normalisation == "mean_variance")

    def decode(self, speech: Speech, *, soft: bool) -> list[Decoding]:
        features, decodings = self.features(speech.at(SAMPLE_RATE)), []
        for hmm in self.hmms_.values():
            emissions = hmm.emissions(features)
            best = decode_loop(emissions, self.settings.penalty)
            scale = self.settings.posterior_scale
            decodings.append(with_posteriors(best, emissions, scale) if soft else best)
        return decodings

    def _jobs(self, sessions: SessionTable) -> Iterator[_Job]:
        languages = sorted({each.language for each in self.transcripts}) or sessions.target_names
        if self.transcripts and self.transcripts[0].labels is not None:
            logger.info("Training phone recognizers on the transcripts of %s", ", ".join(languages))
            groups = [[language] for language in languages]
        else:
            count = self.settings.count
            groups = [languages[number % len(languages) :: count] for number in range(count)]
        for number, group in enumerate(groups):
            repeat = number // len(languages)
            name = "+".join(group) + (f"-{repeat + 1}" if repeat else "")
            if self.transcripts:
                own = [each for each in self.transcripts if each.language in group]
                yield _Job(name, own, self.seed + number)
            else:
                rows = np.isin(sessions.targets, [languages.index(each) for each in group])
                yield _Job(name, sessions[rows], self.seed + number)

    def _train(self, job: _Job) -> dict[int, PhoneHmm]:
        pieces, seconds = [], 0.0
        for piece, fold in _shuffled_pieces(job):
            frames = len(piece.samples) / SAMPLE_RATE / FRAME_SECONDS - 2
            if frames >= STATES * len(piece.labels or " "):  # else its phones cannot be aligned
                pieces.append((piece, fold))
                seconds += len(piece.samples) / SAMPLE_RATE
            if seconds >= 60 * self.settings.minutes:
                break
        phones = sorted({label for piece, _ in pieces for label in piece.labels or ()})
        if seconds < _LEAST_SECONDS:
            raise CorpusError(
                f"{job.name} has only {seconds:.1f} s of usable speech for its phone recognizer; "
                "add audio, and check that any transcripts fit their recordings"
            )
        if len(phones) > MAX_PHONES:
            raise CorpusError(
                f"the transcripts of {job.name} have {len(phones)} different labels, past the "
                f"limit of {MAX_PHONES}; they should be phones separated by spaces, not words"
            )
        utterances = [
            Utterance(
                self.features(samples),
                fold,
                np.searchsorted(phones, labels).astype(np.int32) if labels else None,
                None if boundaries is None else boundaries / FRAME_SECONDS,
            )
            for (samples, labels, boundaries), fold in pieces
        ]
        return train_hmm(
            utterances,
            phones or None,
            units=self.settings.units,
            components=self.settings.components or (4 if phones else 1),
            iterations=self.settings.iterations,
            penalty=self.settings.penalty,
            seed=job.seed,
        )


def _shuffled_pieces(job: _Job) -> Iterator[tuple[Piece, int]]:
    """The job's audio with each piece's fold, read only as far as it is needed."""
    order = np.random.default_rng(job.seed).permutation(len(job.material))
    if isinstance(job.material, SessionTable):
        sessions = job.material[order]
        for speech, fold in zip(sessions.speech(), sessions.folds.tolist(), strict=True):
            yield Piece(speech.at(SAMPLE_RATE), None), fold
    else:
        for transcript in (job.material[row] for row in order):
            yield from ((piece, transcript.fold) for piece in transcript.pieces())
