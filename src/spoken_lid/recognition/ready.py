"""The names of the models that ship in the package."""

from pathlib import Path

from spoken_lid.core.files import AnyPath
from spoken_lid.errors import ModelError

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
