"""Every system by name. Each becomes a pipeline, and a choice for ``--system``."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import Parameters
from spoken_lid.systems.acoustic import recipes as acoustic
from spoken_lid.systems.acoustic.ivector import ivector
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.bottleneck.recipes import bottleneck_vsm
from spoken_lid.systems.encoder import recipes as encoder
from spoken_lid.systems.phones import recipes as phones
from spoken_lid.systems.sdc import recipes as sdc

SYSTEMS: dict[str, Callable[[Parameters], Recipe]] = {
    "ppr_vsm": phones.ppr_vsm,
    "brno_vsm": phones.brno_vsm,
    "sdc_vsm": sdc.sdc_vsm,
    "ppr_lm": phones.ppr_lm,
    "gmm_ubm": acoustic.gmm_ubm,
    "gmm_svm": acoustic.gmm_svm,
    "gmm_unigram": acoustic.gmm_unigram,
    "gmm_bigram": acoustic.gmm_bigram,
    "ivector": ivector,
    "bottleneck_vsm": bottleneck_vsm,
    "encoder_vsm": encoder.encoder_vsm,
}


def check_systems(names: Iterable[str]) -> None:
    for name in names:
        if name not in SYSTEMS:
            close = get_close_matches(name, SYSTEMS, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(SYSTEMS)}"
            raise ParameterError(f"unknown system {name!r} ({hint})")
