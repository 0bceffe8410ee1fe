"""Errors that a user can put right. The command line prints each as one line."""

from importlib import import_module
from types import ModuleType


class SpokenLidError(Exception):
    """Root of every error that this package raises on purpose."""


class ParameterError(SpokenLidError, ValueError):
    """A setting or argument is unknown or out of range."""


class AudioError(SpokenLidError, ValueError):
    """A recording cannot be read."""


class CorpusError(SpokenLidError, ValueError):
    """A corpus, label file or score file cannot be used as it is."""


class ModelError(SpokenLidError, ValueError):
    """A stored model is missing, damaged or too new."""


class MissingExtraError(SpokenLidError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: "
            f"run pip install '.[{extra}]' in the spoken-lid checkout ({error})"
        ) from error


def own_cause(error: BaseException | None) -> SpokenLidError | OSError | None:
    """The error for the user that lies behind this one, which Kedro may have wrapped."""
    while error is not None and not isinstance(error, SpokenLidError | OSError):
        error = error.__cause__
    return error


def without_path(error: Exception, path: object) -> str:
    """An error's message less the file's name that it starts with, to be listed beside that."""
    return str(error).removeprefix(f"{path}: ")
