"""The one diagonal Gaussian mixture: scoring, EM, MAP, multi-language models, eigenchannels."""

from spoken_lid.gmm.accumulator import Accumulator
from spoken_lid.gmm.em import fit_mixture
from spoken_lid.gmm.mixture import Mixture
from spoken_lid.gmm.selection import Selector

__all__ = ["Accumulator", "Mixture", "Selector", "fit_mixture"]
