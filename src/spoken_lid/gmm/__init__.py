"""The one diagonal Gaussian mixture: scoring, EM, MAP, multi-language models, eigenchannels."""

from spoken_lid.gmm.accumulator import Accumulator
from spoken_lid.gmm.alignment import Alignment, Statistics
from spoken_lid.gmm.eigenchannels import Eigenchannels, fit_eigenchannels
from spoken_lid.gmm.em import fit_mixture, recover_empty
from spoken_lid.gmm.mixture import Mixture
from spoken_lid.gmm.mlm import concatenate, merge_groups
from spoken_lid.gmm.selection import Selector, pool

__all__ = [
    "Accumulator",
    "Alignment",
    "Eigenchannels",
    "Mixture",
    "Selector",
    "Statistics",
    "concatenate",
    "fit_eigenchannels",
    "fit_mixture",
    "merge_groups",
    "pool",
    "recover_empty",
]
