"""Paper A's systems."""

from functools import partial

from spoken_lid.frontends.phones import PhoneFrontEnd
from spoken_lid.frontends.sdc import SdcFrontEnd
from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.language_models import LanguageModels
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.systems.base import Recipe
from spoken_lid.tokenizers.base import RecognizerSet
from spoken_lid.tokenizers.brno import BrnoRecognizers
from spoken_lid.tokenizers.hmm_set import HmmRecognizers
from spoken_lid.tokenizers.imported import ImportedStrings
from spoken_lid.vectorizers.bag_of_sounds import BagOfSounds
from spoken_lid.vectorizers.glds import GldsVectors


def ppr_vsm(parameters: Parameters) -> Recipe:
    bag = BagOfSounds(parameters.bag.weighting)
    return _on_phones(parameters, parameters.recognizers.sets, bag, _output_codes(parameters))


def brno_vsm(parameters: Parameters) -> Recipe:
    bag = BagOfSounds(parameters.bag.weighting)
    return _on_phones(parameters, ["brno"], bag, _output_codes(parameters))


def ppr_lm(parameters: Parameters) -> Recipe:
    scorers: dict[str, Scorer] = {"language_models": LanguageModels(parameters.lm.smoothing)}
    return _on_phones(parameters, parameters.recognizers.sets, None, scorers)


def sdc_vsm(parameters: Parameters) -> Recipe:
    make_front_end = partial(SdcFrontEnd, parameters.sdc, parameters.seed)
    return Recipe("sdc_moments", make_front_end, GldsVectors(), _output_codes(parameters))


def _output_codes(parameters: Parameters) -> dict[str, Scorer]:
    return {"codes": OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed)}


def _on_phones(
    parameters: Parameters,
    sets: list[str],
    vectorizer: Vectorizer | None,
    scorers: dict[str, Scorer],
) -> Recipe:
    name = "_".join([*sets, "phones"])
    return Recipe(name, partial(_phone_front_end, parameters, sets), vectorizer, scorers)


def _phone_front_end(parameters: Parameters, sets: list[str]) -> PhoneFrontEnd:
    def make(kind: str) -> RecognizerSet:
        if kind == "brno":
            return BrnoRecognizers(parameters.brno, parameters.seed)
        if kind == "imported":
            return ImportedStrings(parameters.recognizers.strings)
        return HmmRecognizers(parameters.recognizers, parameters.seed)

    bag = parameters.bag
    return PhoneFrontEnd([make(kind) for kind in sets], bag.order, soft=bag.counts == "soft")
