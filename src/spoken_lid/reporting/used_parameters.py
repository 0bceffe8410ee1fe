"""The parameters that made a model, with the values that its training chose."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from spoken_lid.demo import DEMO_NOTICE
from spoken_lid.parameters.root import flatten
from spoken_lid.recognition.model import Model
from spoken_lid.scoring.output_codes import OneVersusRest, OutputCodes
from spoken_lid.systems.acoustic.front_end import GmmFrontEnd
from spoken_lid.systems.base import System
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.pooling import PooledLayers
from spoken_lid.systems.phones.brno import BrnoPhoneRecognizers
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.hmm_set import HmmPhoneRecognizers
from spoken_lid.systems.registry import SYSTEMS


def used_parameters(model: Model, chosen: dict[str, Any] | None = None) -> dict[str, Any]:
    """Values by dotted key. ``chosen`` adds choices of training that the model does not record."""
    unused = re.compile("|".join(_unused(model)))
    values = flatten(model.parameters)
    values = {key: value for key, value in values.items() if not unused.match(key)}
    if encoders := [
        each for each in model.front_ends.values() if isinstance(each, EncoderFrontEnd)
    ]:
        names = (PurePath(each.checkpoint.name) for each in encoders)
        values["encoder.model"] = ", ".join(n.name if n.is_absolute() else str(n) for n in names)
    if model.audio.narrow_band and not values.get("audio.narrow_band", True):
        values["audio.narrow_band"] = "true (chosen)"
    choices = {key: {"": value} for key, value in (chosen or {}).items()}
    for system in model.systems:
        for key, value in _choices(model, system):
            choices.setdefault(key, {})[system.name] = value
    for key, by_system in choices.items():
        if values.get(key, "absent") in (None, "auto"):
            texts = [f"{value} in {system}" for system, value in by_system.items()]
            same = {*map(str, by_system.values())}
            values[key] = f"{same.pop() if len(same) == 1 else ', '.join(texts)} (chosen)"
    return values


def _unused(model: Model) -> Iterator[str]:
    """Patterns for the keys that none of the model's stages has read."""
    names, front_ends = {system.name for system in model.systems}, model.front_ends.values()
    sets = [one for each in front_ends if isinstance(each, PhoneFrontEnd) for one in each.sets]
    scorers = [scorer for system in model.systems for scorer in system.scorers.values()]
    coders = [scorer for scorer in scorers if isinstance(scorer, OutputCodes)]
    strategy = model.parameters.get("ensemble", {}).get("strategy")
    is_used = {
        "papers.": False,
        "report.": False,
        "demo.": DEMO_NOTICE in model.warnings,
        "fusion.systems": len(names) > 1,
        "recognizers.": any(isinstance(each, HmmPhoneRecognizers) for each in sets),
        "brno.": any(isinstance(each, BrnoPhoneRecognizers) for each in sets),
        "bag.": bool(sets),
        "bag.weighting": bool(names & {"ppr_vsm", "brno_vsm"}),
        "lm.": "ppr_lm" in names,
        "sdc.": "sdc_vsm" in names,
        "bottleneck.": "bottleneck_vsm" in names,
        "gmm_features.": any(isinstance(each, GmmFrontEnd) for each in front_ends),
        "encoder.": any(isinstance(each, EncoderFrontEnd) for each in front_ends),
        "ensemble.": bool(coders),
        "ensemble.size": strategy in ("dar", "svd", "pca"),
        "ensemble.ranking": strategy == "dar",
        **dict.fromkeys(["ensemble.c", "ensemble.by_duration"], strategy in ("dar", "ovr", "ovo")),
        "detectors.": bool(coders),
        **dict.fromkeys(
            ["detectors.target_components", "detectors.competitor_components"],
            any(_detector_kind(each) == "mixture" for each in coders),
        ),
        **{f"{name}.": name in names for name in SYSTEMS},
    }
    return (re.escape(prefix) for prefix, used in is_used.items() if not used)


def _choices(model: Model, system: System) -> Iterator[tuple[str, Any]]:
    """What a system's fitted stages hold for each parameter that may be left to training."""
    front_end = model.front_ends[system.front_end_name]
    if isinstance(front_end, EncoderFrontEnd):
        yield "encoder.depth", front_end.depth
    if isinstance(front_end, EncoderFrontEnd) and front_end.precision != "auto":
        yield "encoder.precision", front_end.precision
    if isinstance(front_end, GmmFrontEnd):
        sizes = [str(len(selector.mixture)) for selector in front_end.selectors_]
        yield f"{system.name}.components", " + ".join(sizes)
        yield f"{system.name}.gender_dependent", str(len(sizes) > 1).lower()
    for recognizers in front_end.sets if isinstance(front_end, PhoneFrontEnd) else []:
        if isinstance(recognizers, HmmPhoneRecognizers):
            hmm = next(iter(recognizers.hmms_.values()))
            is_self_trained = all(re.fullmatch(r"u\d+", phone) for phone in hmm.phones)
            yield "recognizers.training", "self" if is_self_trained else "transcripts"
            yield "recognizers.components", len(hmm.mixture) // (3 * len(hmm.phones))
    if isinstance(system.vectorizer, PooledLayers):
        yield "encoder.layer", "+".join(map(str, system.vectorizer.layers))
    for scorer in system.scorers.values():
        if isinstance(scorer, OutputCodes):
            yield "ensemble.size", scorer.coder_.weights.shape[1]
            yield "detectors.kind", _detector_kind(scorer)
        if isinstance(scorer, OutputCodes | OneVersusRest) and scorer.coder_.cost:
            block = "ensemble" if isinstance(scorer, OutputCodes) else system.name
            yield f"{block}.c", f"{scorer.coder_.cost:g}"


def _detector_kind(scorer: OutputCodes) -> str:
    return type(scorer.detectors_).__name__.removesuffix("Detectors").lower()
