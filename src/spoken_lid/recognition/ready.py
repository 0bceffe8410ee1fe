"""Opening a model by its path, or by the name of one that ships. This imports nothing slow."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from spoken_lid.core.files import AnyPath
from spoken_lid.errors import ModelError

if TYPE_CHECKING:
    from spoken_lid.recognition.recognizer import Recognizer

logger = logging.getLogger(__name__)

READY_MODELS = ("ready", "ready-fast", "ready-best")
DEFAULT_MODEL = "ready"
FOLDER = Path(__file__).parents[1] / "models"


def model_path(model: AnyPath) -> Path:
    """The file of a ready model, given its name, or else the path itself.

    A user's file that has such a name is theirs to mean, so it comes first.
    """
    path = Path(model)
    if path.is_file():
        return path
    if model in READY_MODELS:
        return FOLDER / f"{model}.model"
    if str(model).casefold().startswith("ready") and not path.exists():
        raise ModelError(
            f"{model}: no such model file; the ready models are {', '.join(READY_MODELS)}"
        )
    return path


def load_recognizer(
    path: AnyPath, phones: Sequence[str] = (), *, decodes: bool = True
) -> "Recognizer":
    """Open a model for a command or a job, and log what its users should be told."""
    from spoken_lid.recognition.recognizer import Recognizer

    recognizer = Recognizer.load(path, prepare=False)
    if decodes:
        recognizer.use_phone_strings(phones)
    for warning in recognizer.model.warnings:
        logger.warning(warning)
    return recognizer
