"""Paper A's phonotactic systems."""

from functools import partial

from spoken_lid.parameters.root import Parameters
from spoken_lid.scoring.output_codes import OutputCodes
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.phones.bag_of_sounds import BagOfSounds
from spoken_lid.systems.phones.brno import BrnoPhoneRecognizers
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.hmm_set import HmmPhoneRecognizers
from spoken_lid.systems.phones.imported import ImportedStrings
from spoken_lid.systems.phones.language_models import LanguageModels
from spoken_lid.systems.phones.recognizers import PhoneRecognizers


def ppr_vsm(parameters: Parameters, sets: list[str] | None = None) -> Recipe:
    bag = BagOfSounds(parameters.bag.weighting)
    codes = OutputCodes(parameters.ensemble, parameters.detectors, parameters.seed)
    return _on_phones(parameters, sets or parameters.recognizers.sets, bag, {"codes": codes})


def brno_vsm(parameters: Parameters) -> Recipe:
    return ppr_vsm(parameters, ["brno"])


def ppr_lm(parameters: Parameters) -> Recipe:
    scorers: dict[str, Scorer] = {"language_models": LanguageModels(parameters.lm.smoothing)}
    return _on_phones(parameters, parameters.recognizers.sets, None, scorers)


def _on_phones(
    parameters: Parameters,
    sets: list[str],
    vectorizer: Vectorizer | None,
    scorers: dict[str, Scorer],
) -> Recipe:
    name = "_".join([*sets, "phones"])
    return Recipe(name, partial(_phone_front_end, parameters, sets), vectorizer, scorers)


def _phone_front_end(parameters: Parameters, sets: list[str]) -> PhoneFrontEnd:
    def make(kind: str) -> PhoneRecognizers:
        if kind == "brno":
            return BrnoPhoneRecognizers(parameters.brno, parameters.seed)
        if kind == "imported":
            return ImportedStrings(parameters.recognizers.strings)
        return HmmPhoneRecognizers(parameters.recognizers, parameters.seed)

    bag = parameters.bag
    return PhoneFrontEnd([make(kind) for kind in sets], bag.order, soft=bag.counts == "soft")
