"""Paper A's cepstral system."""

from functools import partial

from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.sdc.front_end import SdcFrontEnd
from spoken_lid.systems.sdc.glds import GldsVectors


def sdc_vsm(parameters: Parameters) -> Recipe:
    codes = OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed)
    make_front_end = partial(SdcFrontEnd, parameters.sdc, parameters.seed)
    return Recipe("sdc_moments", make_front_end, GldsVectors(), {"codes": codes})
