"""Every system by name. Each becomes a pipeline, and a choice for ``--system``."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

from spoken_lid.errors import ParameterError
from spoken_lid.parameters.root import Parameters
from spoken_lid.systems import encoder, ensembles, gmm
from spoken_lid.systems.base import Recipe

SYSTEMS: dict[str, Callable[[Parameters], Recipe]] = {
    "ppr_vsm": ensembles.ppr_vsm,
    "brno_vsm": ensembles.brno_vsm,
    "sdc_vsm": ensembles.sdc_vsm,
    "ppr_lm": ensembles.ppr_lm,
    "gmm_ubm": gmm.gmm_ubm,
    "gmm_svm": gmm.gmm_svm,
    "gmm_unigram": gmm.gmm_unigram,
    "gmm_bigram": gmm.gmm_bigram,
    "encoder_vsm": encoder.encoder_vsm,
}


def check_systems(names: Iterable[str]) -> None:
    for name in names:
        if name not in SYSTEMS:
            close = get_close_matches(name, SYSTEMS, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(SYSTEMS)}"
            raise ParameterError(f"unknown system {name!r} ({hint})")
