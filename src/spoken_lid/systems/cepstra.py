"""Telephone-band cepstra, with or without vocal tract length normalisation (VTLN).

Only the band that every recording has is used, so that its sample rate does not matter.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.features.mfcc import ZERO_ENERGY, log_energies, mfcc
from spoken_lid.features.normalise import normalise
from spoken_lid.features.spectra import dct_basis, mel_triangles
from spoken_lid.gmm import Mixture, fit_mixture
from spoken_lid.stages.session_table import SessionTable

SAMPLE_RATE = 8000
_WARPS = 7
TRAINING_SECONDS = 2400.0
_LOW_HZ, _HIGH_HZ, _KNEE_HZ = 100, 3700, 3000
_FILTERS = 24
_JUDGED_CEPSTRA = 10
_JUDGED_STRIDE = 4
_COMPONENTS = 64
_ROUNDS = 3


@dataclass
class Cepstra(Stored, tag="cepstra"):
    """With ``warp``, each session gets the one of seven warps that is likeliest under a GMM.

    On a few speakers a language, this is the largest single gain for the phone recognizers.
    """

    count: int
    warp: bool
    widest_warp: float = 1.15
    """The frequency axis is stretched or squeezed by up to this factor."""
    mixture_: Mixture | None = learnt()

    def fit(self, sessions: SessionTable, seed: int) -> Self:
        """Alternate between fitting the mixture and choosing each session's warp."""
        self.mixture_ = None
        if not self.warp:
            return self
        batches = map_threads(self._versions, sessions.sample(TRAINING_SECONDS, seed).batches(60))
        versions = [each for batch in batches for each in batch]
        warps = [_WARPS // 2] * len(versions)
        for round_ in range(_ROUNDS):
            frames = np.concatenate(
                [each[warp] for each, warp in zip(versions, warps, strict=True)]
            )
            size = max(1, min(_COMPONENTS, len(frames) // 100))
            self.mixture_ = fit_mixture(frames, size, iterations=5, seed=seed, variance_floor=0.01)
            if round_ + 1 < _ROUNDS:
                warps = [_likeliest(self.mixture_, each) for each in versions]
        return self

    def transform(self, samples: Array) -> Array:
        """(frames, count) for samples at `SAMPLE_RATE`."""
        if self.mixture_ is None:
            band = {"filters": _FILTERS, "low_hz": _LOW_HZ, "high_hz": _HIGH_HZ}
            return mfcc(samples, sample_rate=SAMPLE_RATE, cepstra=self.count, **band)
        energies = self._warped_energies(samples)
        return energies[:, _likeliest(self.mixture_, _judged(energies))] @ _basis(self.count)

    def _versions(self, sessions: SessionTable) -> list[Array]:
        return [_judged(self._warped_energies(each.at(SAMPLE_RATE))) for each in sessions.speech()]

    def _warped_energies(self, samples: Array) -> Array:
        """(frames, warps, filters)"""
        bands = _warped_bands(self.widest_warp)
        energies = log_energies(samples, sample_rate=SAMPLE_RATE, bands=bands)
        np.maximum(energies, np.log(ZERO_ENERGY), out=energies)  # nothing is quieter than silence
        return energies.reshape(len(energies), _WARPS, _FILTERS)


def _judged(energies: Array) -> Array:
    """(warps, frames, cepstra): the normalised sample of frames by which a warp is judged."""
    cepstra = energies[::_JUDGED_STRIDE].reshape(-1, _FILTERS) @ _basis(_JUDGED_CEPSTRA)
    normalised = normalise(cepstra.reshape(-1, _WARPS * _JUDGED_CEPSTRA))
    return np.ascontiguousarray(normalised.reshape(-1, _WARPS, _JUDGED_CEPSTRA).swapaxes(0, 1))


def _likeliest(mixture: Mixture, versions: Array) -> int:
    fits = mixture.log_likelihood(versions.reshape(-1, _JUDGED_CEPSTRA)).reshape(_WARPS, -1)
    # The Jacobian: without it, a warp would gain by squeezing the cepstra together.
    covariances = versions.swapaxes(1, 2) @ versions / versions.shape[1]
    volumes = np.linalg.slogdet(covariances + 0.01 * np.eye(_JUDGED_CEPSTRA))[1]
    return int(np.argmax(fits.mean(axis=1) + volumes / 2))


@cache
def _basis(count: int) -> Array:
    return dct_basis(_FILTERS, count).astype(np.float32)


@cache
def _warped_bands(widest: float) -> Array:
    """(FFT bins, warps × filters) mel triangles, on frequency axes bent at one knee."""
    nyquist = SAMPLE_RATE / 2
    hertz = np.linspace(0, nyquist, 129)
    banks = []
    for warp in np.geomspace(1 / widest, widest, _WARPS):
        knee = _KNEE_HZ / max(warp, 1)
        bent = np.interp(hertz, [0, knee, nyquist], [0, knee * warp, nyquist])
        banks.append(mel_triangles(bent, count=_FILTERS, low_hz=_LOW_HZ, high_hz=_HIGH_HZ))
    return np.hstack(banks)
