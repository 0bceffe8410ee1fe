"""Paper A's back end on bottleneck features."""

from functools import partial

from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.bottleneck.front_end import BottleneckFrontEnd, CovarianceVectors


def bottleneck_vsm(parameters: Parameters) -> Recipe:
    codes = OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed)
    make_front_end = partial(BottleneckFrontEnd, parameters.bottleneck)
    return Recipe("bottleneck_features", make_front_end, CovarianceVectors(), {"codes": codes})
