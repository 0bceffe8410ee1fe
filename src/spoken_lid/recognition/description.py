"""What a model is, in plain values: for ``spoken-lid info``, and for the service."""

import math
from typing import Any

from spoken_lid.core import storage
from spoken_lid.core.files import AnyPath
from spoken_lid.formats.language_names import english_name
from spoken_lid.recognition.candidates import default_unknown_prior
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.ready import model_path
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.registry import SYSTEMS


def describe_model(name: AnyPath) -> dict[str, Any]:
    """The JSON form of a model file or ready model. What was not recorded is None or empty."""
    model = Recognizer.load(name, prepare=False).model
    header = storage.read_header(model_path(name))
    card, languages = model.card, model.calibration.targets
    encoders = {
        name: each.checkpoint.name
        for name, each in model.front_ends.items()
        if isinstance(each, EncoderFrontEnd)
    }
    # A ready model's systems are named only for their places, so their encoders say more.
    systems = (
        each.name if each.name in SYSTEMS else encoders.get(each.front_end_name, each.name)
        for each in model.systems
    )
    return {
        "model": str(name),
        "format": header["format"],
        "version": card.version if card else header.get("version", "0.1"),
        "date": card and card.date,
        "systems": list(dict.fromkeys(systems)),
        "encoders": list(encoders.values()),
        "speech_seconds": card and sum(card.speech_seconds.values()),
        "unknown_prior": model.unknown_prior or default_unknown_prior(len(languages)),
        "results": [_finite(row) for row in card.results] if card else [],
        "credit": card.credit if card else "",
        "warnings": model.warnings,
        "languages": languages,
        "support": {language: _support(model, language) for language in languages},
    }


def _support(model: Model, language: str) -> dict[str, Any]:
    """A language's name and dialects, how much speech taught it, and how it did when held out."""
    card, calibration = model.card, model.calibration
    results = card.language_results if card else {}
    pairs = zip(calibration.classes, calibration.class_targets, strict=True)
    return {
        "name": english_name(language),
        "dialects": [each for each, target in pairs if target == language != each],
        "speech_seconds": card and card.speech_seconds.get(language, 0.0),
        "untested": bool(results) and language not in results,
        **_finite(results.get(language, {})),
    }


def _finite(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN, so a measure that was not defined is None."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }
