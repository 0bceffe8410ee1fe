"""Finding a pretrained encoder's files, and making sure that they are the ones trained with."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError, import_extra
from spoken_lid.systems.encoder.disk import weights_digest

logger = logging.getLogger(__name__)

FOLDER_VARIABLE = "SPOKEN_LID_ENCODER"
_WEIGHTS = "model.safetensors"
_INDEX = "model.safetensors.index.json"
_CONFIGS = ("config.json", "preprocessor_config.json", "generation_config.json")


@dataclass(frozen=True)
class EncoderFiles:
    """A folder in the layout that transformers' ``save_pretrained`` writes."""

    name: str
    """What to call it in a message."""
    folder: Path

    def json(self, file: str) -> dict[str, Any]:
        """The contents of a settings file, or nothing if there is none."""
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (OSError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: damaged ({error}); fetch the encoder again") from error

    def preprocessor(self) -> dict[str, Any]:
        """The feature extractor's settings, which transformers 5 puts with the processor's."""
        nested = self.json("processor_config.json").get("feature_extractor")
        return nested or self.json("preprocessor_config.json")

    def settings_digest(self) -> str:
        """SHA-256 over all that is read from the JSON files."""
        settings = [self.json("config.json"), self.preprocessor(), language_tokens(self)]
        return hashlib.sha256(json.dumps(settings).encode()).hexdigest()

    def weight_names(self) -> list[str]:
        if (self.folder / _WEIGHTS).is_file():
            return [_WEIGHTS]
        return sorted(
            {Path(name).name for name in self.json(_INDEX).get("weight_map", {}).values()}
        )

    def weights(self) -> list[Path]:
        return [self.folder / name for name in self.weight_names()]

    def is_complete(self) -> bool:
        needed = [self.folder / "config.json", *self.weights()]
        return len(needed) > 1 and all(path.is_file() for path in needed)

    def digest(self) -> str:
        """SHA-256 over the weights."""
        if not self.is_complete():
            raise ModelError(
                f"{self.name}: an encoder needs config.json and {_WEIGHTS}. Pickled weights are "
                "never read: convert them with transformers' save_pretrained, or set "
                "encoder.revision to a revision that has safetensors"
            )
        return weights_digest(self.weights())


@dataclass(frozen=True)
class Checkpoint(Stored, tag="checkpoint"):
    """Which encoder a model needs. The weights themselves are not part of a model."""

    name: str
    """A hub name, or the absolute path of a folder."""
    revision: str | None
    """The hub's commit hash; None for a folder."""
    digest: str

    @classmethod
    def find(cls, model: str, revision: str | None = None) -> Self:
        """Pin a folder or a hub name to the weights that it has now, fetching them if need be."""
        folder = Path(model).expanduser()
        if folder.is_dir():
            return cls(str(folder.resolve()), None, EncoderFiles(model, folder).digest())
        if folder.is_file():
            raise ModelError(f"{model}: is a file; set encoder.model to the folder that holds it")
        if folder.is_absolute() or model.startswith(".") or model.count("/") > 1:
            raise ModelError(f"{model}: no such folder; set encoder.model to one, or to a hub name")
        files = _from_hub(model, revision)
        return cls(model, files.folder.name, files.digest())

    def open(self) -> EncoderFiles:
        """The pinned files: in the folder that `FOLDER_VARIABLE` names, else where they were."""
        if copy := os.environ.get(FOLDER_VARIABLE):
            files = EncoderFiles(copy, Path(copy).expanduser())
            if files.is_complete() and files.digest() == self.digest:
                return files
            logger.warning("%s=%s is not a copy of %s: ignored", FOLDER_VARIABLE, copy, self.name)
        if self.revision is not None:
            return _from_hub(self.name, self.revision)
        files = EncoderFiles(self.name, Path(self.name))
        if files.is_complete() and files.digest() == self.digest:
            return files
        cause = "has changed since training" if files.is_complete() else "is missing"
        raise ModelError(
            f"{self.name}: the model's encoder {cause}; "
            f"set {FOLDER_VARIABLE} to a folder with the original weights, or train again"
        )


def language_tokens(files: EncoderFiles) -> dict[str, int]:
    """Each language's code and token; none for an English-only Whisper."""
    tokens = files.json("generation_config.json").get("lang_to_id") or {}
    return {name.strip("<|>"): token for name, token in tokens.items()}


def _from_hub(name: str, revision: str | None) -> EncoderFiles:
    """A snapshot in the hub client's cache. The network is used only if it is not there whole."""
    hub = import_extra("huggingface_hub", extra="neural", purpose="encoder_vsm")
    try:
        config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str):
            files = EncoderFiles(name, Path(config).parent)
            if files.is_complete() and _has_settings(files):
                return files
        logger.info("Fetching the encoder %s", name)
        return _download(name, revision, hub.snapshot_download)
    except ModelError:
        raise
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        cause = str(error).strip().partition("\n")[0][:160]
        raise ModelError(
            f"{name}: no such folder, and it cannot be fetched from the Hugging Face Hub "
            f"({cause}); check the name and the network, or use a local copy"
        ) from error


def _has_settings(files: EncoderFiles) -> bool:
    """Another program may have fetched the weights without the file that we need beside them."""
    is_whisper = files.json("config.json").get("model_type") == "whisper"
    return bool(files.json("generation_config.json" if is_whisper else "preprocessor_config.json"))


def _download(name: str, revision: str | None, snapshot: Callable[..., str]) -> EncoderFiles:
    # By exact names: a repository often holds the same weights in several formats.
    folder = Path(snapshot(name, revision=revision, allow_patterns=[*_CONFIGS, _INDEX, _WEIGHTS]))
    files = EncoderFiles(name, folder)
    if files.weight_names() and not files.is_complete():
        snapshot(name, revision=folder.name, allow_patterns=files.weight_names())
    return files
